#include "core/hub/source.h"

#include <algorithm>
#include <system_error>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/hub/digest.h"
#include "core/hub/environment.h"
#include "core/hub/folder.h"
#include "core/hub/hub.h"
#include "core/hub/hub_id.h"
#include "core/hub/model_files.h"

namespace pith::hub {
namespace {

namespace fs = std::filesystem;

absl::Status CopyFiles(const std::vector<std::string>& files, const fs::path& from,
                       const fs::path& to) {
  for (const std::string& file : files) PITH_RETURN_IF_ERROR(CopyFile(from / file, to / file));
  return SyncFolder(to);
}

bool IsSpelledAsPath(std::string_view source) {
  const std::string_view name = source.substr(0, source.find('@'));
  return name.find_first_of("/.~") == 0 || name.ends_with('/') || std::ranges::count(name, '/') > 1;
}

absl::Status NoSuchFolder(const fs::path& path, std::string_view remedy) {
  return Error(absl::StatusCode::kNotFound, "MODEL_FOLDER_NOT_FOUND",
               Cat("There is no such folder as ", Quote(path.string()), ". ", remedy));
}

// What to take from the base of the adapter in `folder`.
Selection OfBase(const fs::path& folder) {
  const auto has = [&](std::string_view file) { return IsFile(folder / file); };
  return {.tokenizer = std::ranges::none_of(checkpoint::kSignsOfTokenizer, has)};
}

// Finds the files of one source.
struct PartFetcher {
  absl::StatusOr<ModelPart> Find(const std::string& source) const {
    if (!options.admit_folder) return InFolderOrOnHub(source);
    if (source.find_first_of("/.~") != 0) return OnHub(source);
    PITH_ASSIGN_OR_RETURN(const fs::path folder, options.admit_folder(source));
    return InFolderOrOnHub(folder);
  }

  absl::StatusOr<ModelPart> InFolderOrOnHub(const std::string& source) const {
    const fs::path path = ExpandHome(source);
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    if (fs::is_directory(status)) return InFolder(path);
    if (fs::exists(status)) {
      return InvalidArgument(
          "MODEL_SOURCE_INVALID",
          Cat(Quote(path.string()), " is a file. Give the folder that holds the model's files."));
    }
    if (source.starts_with("https://") || source.starts_with("http://")) {
      return InvalidArgument("MODEL_SOURCE_INVALID",
                             "The model's source is a web address. Give its Hub id, such as "
                             "org/name, and set HF_ENDPOINT if it is on another Hub.");
    }
    if (IsSpelledAsPath(source)) {
      if (status.type() != fs::file_type::not_found) return Unreadable(path, error);
      return NoSuchFolder(path, "Check the path, or give a Hub id such as org/name.");
    }

    PITH_ASSIGN_OR_RETURN(const HubId id, HubId::Parse(source));
    // If a folder "models" exists, "models/typo" is a mistyped path, and must not go to the Hub.
    if (id.repo == source && fs::is_directory(path.parent_path(), error)) {
      return NoSuchFolder(path, "Check the path, or add @main if it is a model on the Hub.");
    }
    return OnHub(source);
  }

  absl::StatusOr<ModelPart> InFolder(const fs::path& path) const {
    // Links are resolved once, so that every file comes from the same folder if one is repointed.
    std::error_code error;
    ModelPart part{.folder = fs::canonical(path, error)};
    if (error) return Unreadable(path, error);
    PITH_ASSIGN_OR_RETURN(part.files, SelectInFolder(path, part.folder, selection));
    PITH_RETURN_IF_ERROR(check(part, Arrived::kConfig));
    PITH_ASSIGN_OR_RETURN(part.version, VersionOf(part.folder, part.files));
    return part;
  }

  absl::StatusOr<ModelPart> OnHub(const std::string& source) const {
    PITH_ASSIGN_OR_RETURN(const HubId id,
                          HubId::Parse(revision.empty() ? source : Cat(source, "@", revision)));
    PITH_ASSIGN_OR_RETURN(HubSettings settings, ReadHubSettings());
    settings.interruption = options.interruption;
    const Selection wanted{.tokenizer = selection.tokenizer,
                           .on_hub = true,
                           .download_weights = options.download_weights};
    absl::StatusOr<ModelPart> part = FetchFromHub(id, wanted, settings, progress, check);
    if (const std::string reason = ReasonOf(part.status());
        reason == "DISK_FULL" || reason == "FILE_UNWRITABLE") {
      return Error(part.status().code(), reason,
                   Cat(part.status().message(), " Or set HF_HUB_CACHE to another folder."));
    }
    return part;
  }

  const ProgressCallback& progress;
  const FetchOptions& options;
  PartCheck check;
  Selection selection;
  std::string revision;  // If it is given apart from the source.
};

absl::StatusOr<ModelPart> FetchBase(const ModelPart& adapter, const ProgressCallback& progress,
                                    const FetchOptions& options) {
  const auto check_plain = [](const ModelPart& base) {
    if (base.files.adapter.empty()) return absl::OkStatus();
    return checkpoint::UnsupportedAdapter(base.folder, "holds an adapter too");
  };
  const auto check = [&](const ModelPart& base, Arrived arrived) -> absl::Status {
    PITH_RETURN_IF_ERROR(check_plain(base));
    if (!options.precheck) return absl::OkStatus();
    return options.precheck({adapter.folder, base.folder}, arrived);
  };
  const checkpoint::AdapterBase& name = *adapter.files.base;
  const PartFetcher fetcher{progress, options, check, OfBase(adapter.folder), name.revision};
  // A file from the Hub must not choose what is read from this machine.
  PITH_ASSIGN_OR_RETURN(ModelPart base, IsGitId(adapter.version) ? fetcher.OnHub(name.source)
                                                                 : fetcher.Find(name.source));
  PITH_RETURN_IF_ERROR(check_plain(base));
  return base;
}

absl::StatusOr<bool> HasVersion(const fs::path& folder, const Selection& selection,
                                const std::string& version) {
  if (IsGitId(version)) return true;
  PITH_ASSIGN_OR_RETURN(const ModelFiles files, SelectInFolder(folder, folder, selection));
  PITH_ASSIGN_OR_RETURN(const std::string now, VersionOf(folder, files));
  return now == version;
}

}  // namespace

absl::StatusOr<Snapshot> Fetch(std::string_view source, const ProgressCallback& progress,
                               const FetchOptions& options) {
  const auto check = [&](const ModelPart& part, Arrived arrived) {
    if (!options.precheck || part.files.base) return absl::OkStatus();
    return options.precheck(part.folder, arrived);
  };
  const PartFetcher fetcher{progress, options, check};
  PITH_ASSIGN_OR_RETURN(const ModelPart own, fetcher.Find(std::string(source)));
  if (!own.files.base)
    return Snapshot{
        .folder = own.folder, .version = own.version, .lacks_weights = own.lacks_weights};

  const absl::StatusOr<ModelPart> base = FetchBase(own, progress, options);
  if (base.ok()) {
    return Snapshot{own.folder, Cat(own.version, "+", base->version), base->folder,
                    base->lacks_weights};
  }
  PITH_RETURN_IF_ERROR(options.interruption());
  return WithContext(base.status(),
                     Cat("It is an adapter for ", Quote(own.files.base->source),
                         " (to use another copy, put its files and the adapter's in one folder)"));
}

absl::StatusOr<bool> IsUnchanged(const Snapshot& snapshot) {
  const std::size_t plus = snapshot.version.find('+');
  PITH_ASSIGN_OR_RETURN(const bool same,
                        HasVersion(snapshot.folder, {}, snapshot.version.substr(0, plus)));
  if (!same || snapshot.base.empty()) return same;
  return HasVersion(snapshot.base, OfBase(snapshot.folder), snapshot.version.substr(plus + 1));
}

absl::Status CopyModel(const Snapshot& from, const fs::path& to) {
  if (!from.base.empty()) {
    PITH_ASSIGN_OR_RETURN(const ModelFiles base,
                          SelectInFolder(from.base, from.base, OfBase(from.folder)));
    PITH_RETURN_IF_ERROR(CopyFiles(base.All(), from.base, to));
  }
  // With a base, any weights beside the adapter were passed over, as they are on the Hub.
  PITH_ASSIGN_OR_RETURN(const ModelFiles own,
                        SelectInFolder(from.folder, from.folder, {.on_hub = !from.base.empty()}));
  return CopyFiles(own.All(), from.folder, to);
}

absl::Status CopyModelWithoutWeights(const fs::path& from, const fs::path& to) {
  PITH_ASSIGN_OR_RETURN(const ModelFiles files, SelectInFolder(from, from, {}));
  return CopyFiles(files.settings, from, to);
}

}  // namespace pith::hub
