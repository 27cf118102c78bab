#include "core/hub/source.h"

#include <algorithm>
#include <system_error>
#include <vector>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/hub/digest.h"
#include "core/hub/environment.h"
#include "core/hub/hub.h"
#include "core/hub/hub_id.h"
#include "core/hub/model_files.h"

namespace pith::hub {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kVersionLength = 12;

absl::StatusOr<ModelFiles> SelectInFolder(const std::string& model, const fs::path& folder) {
  return SelectModelFiles(
      model, [&](std::string_view file) { return HasFile(folder / file); },
      [&](std::string_view file) { return folder / file; });
}

absl::Status CopyFiles(const std::vector<std::string>& files, const fs::path& from,
                       const fs::path& to) {
  for (const std::string& file : files) PITH_RETURN_IF_ERROR(CopyFile(from / file, to / file));
  return SyncFolder(to);
}

absl::StatusOr<Snapshot> OpenFolder(const fs::path& path) {
  // Links are resolved once, so that every file comes from the same folder if one is repointed.
  std::error_code error;
  const fs::path folder = fs::canonical(path, error);
  if (error) return Unreadable(path, error);
  PITH_ASSIGN_OR_RETURN(const ModelFiles selected, SelectInFolder(path, folder));

  // The version is a prefix of the SHA-256 of sha256sum's output for the files, sorted by name.
  std::vector<std::string> files = selected.All();
  std::ranges::sort(files);
  std::string listing;
  for (const std::string& file : files) {
    PITH_ASSIGN_OR_RETURN(const std::string digest, FileSha256(folder / file));
    listing += Cat(digest, "  ", file, "\n");
  }
  PITH_ASSIGN_OR_RETURN(const std::string version, Sha256(listing));
  return Snapshot{.folder = folder, .version = version.substr(0, kVersionLength)};
}

bool IsSpelledAsPath(std::string_view source) {
  const std::string_view name = source.substr(0, source.find('@'));
  return name.find_first_of("/.~") == 0 || name.ends_with('/') || std::ranges::count(name, '/') > 1;
}

absl::Status NoSuchFolder(const fs::path& path, std::string_view remedy) {
  return Error(absl::StatusCode::kNotFound, "MODEL_FOLDER_NOT_FOUND",
               Cat("There is no such folder as ", Quote(path.string()), ". ", remedy));
}

}  // namespace

absl::StatusOr<Snapshot> Fetch(std::string_view source, const ProgressCallback& progress,
                               const Interruption& interruption) {
  const fs::path path = ExpandHome(source);
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (fs::is_directory(status)) return OpenFolder(path);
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
  // If a folder "models" exists, "models/typo" is a mistyped path, and must not be sent to the Hub.
  if (id.repo == source && fs::is_directory(path.parent_path(), error)) {
    return NoSuchFolder(path, "Check the path, or add @main if it is a model on the Hub.");
  }
  return FetchHubModel(source, progress, interruption);
}

absl::StatusOr<Snapshot> FetchHubModel(std::string_view id, const ProgressCallback& progress,
                                       const Interruption& interruption) {
  PITH_ASSIGN_OR_RETURN(const HubId parsed, HubId::Parse(id));
  PITH_ASSIGN_OR_RETURN(HubSettings settings, ReadHubSettings());
  settings.interruption = interruption;
  absl::StatusOr<Snapshot> snapshot = FetchFromHub(parsed, settings, progress);
  if (const std::string reason = ReasonOf(snapshot.status());
      reason == "DISK_FULL" || reason == "FILE_UNWRITABLE") {
    return Error(snapshot.status().code(), reason,
                 Cat(snapshot.status().message(), " Or set HF_HUB_CACHE to another folder."));
  }
  return snapshot;
}

absl::Status CopyModel(const fs::path& from, const fs::path& to) {
  PITH_ASSIGN_OR_RETURN(const ModelFiles files, SelectInFolder(from, from));
  return CopyFiles(files.All(), from, to);
}

absl::Status CopyModelWithoutWeights(const fs::path& from, const fs::path& to) {
  PITH_ASSIGN_OR_RETURN(const ModelFiles files, SelectInFolder(from, from));
  return CopyFiles(files.settings, from, to);
}

}  // namespace pith::hub
