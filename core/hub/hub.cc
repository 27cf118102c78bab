#include "core/hub/hub.h"

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/checkpoint/weights_form.h"
#include "core/hub/blob_writer.h"
#include "core/hub/digest.h"
#include "core/hub/hub_cache.h"
#include "core/hub/hub_client.h"
#include "core/hub/model_files.h"

namespace pith::hub {
namespace {

// Offline, an optional file that the cache lacks is assumed not to exist, because other tools do
// not record the absence of files that they never ask for.
std::optional<ModelPart> FindInCache(const HubId& id, const Selection& selection,
                                     const HubCache& cache) {
  const std::optional<std::string> commit = cache.CommitOf(id.revision);
  if (!commit) return std::nullopt;
  const auto has = [&](std::string_view file) { return cache.Has(*commit, file); };
  const auto locate = [&](std::string_view file) { return cache.SnapshotFolder(*commit) / file; };
  absl::StatusOr<ModelFiles> files = SelectModelFiles(id.ToString(), selection, has, locate);
  if (!files.ok()) return std::nullopt;
  return ModelPart{cache.SnapshotFolder(*commit), *commit, *std::move(files)};
}

// Most models have this optional file, and without it their tokens would change silently.
void WarnIfTokenizerSettingsAreUnknown(const HubId& id, const HubCache& cache,
                                       std::string_view commit) {
  constexpr std::string_view kFile = "tokenizer_config.json";
  if (cache.Has(commit, kFile) || cache.IsMarkedAbsent(commit, kFile)) return;
  Log(Severity::kWarning, Cat("The cached copy of ", Quote(id.ToString()), " has no ", kFile,
                              ", so the tokenizer's defaults apply. Load it once with the Hub in "
                              "reach to be sure of them."));
}

// One run that brings the cache up to date with the Hub.
class Update {
 public:
  Update(const HubId& id, const HubCache& cache, HubClient& client,
         const ProgressCallback& progress, const Interruption& interruption)
      : id_(id), cache_(cache), client_(client), progress_(progress), interruption_(interruption) {}

  absl::StatusOr<ModelPart> Run(const Selection& selection, const PartCheck& check) {
    PITH_RETURN_IF_ERROR(Resolve());
    const auto has = [&](std::string_view file) { return Exists(file); };
    const auto locate = [&](std::string_view file) { return Obtain(file); };
    ModelPart part{.folder = cache_.SnapshotFolder(commit_), .version = commit_};
    PITH_ASSIGN_OR_RETURN(part.files, SelectModelFiles(id_.ToString(), selection, has, locate));
    const auto is_cached = [&](const std::string& file) { return cache_.Has(commit_, file); };
    if (!std::ranges::all_of(part.files.weights, is_cached)) {
      PITH_RETURN_IF_ERROR(CheckBeforeWeights(part, check));
      part.lacks_weights = !selection.download_weights;
      if (part.lacks_weights) return part;
    }
    // The weights come last, so an interrupted run never leaves a snapshot that looks complete.
    for (const std::string& file : part.files.All()) PITH_RETURN_IF_ERROR(Obtain(file).status());
    // The revision is updated last, so that its previous snapshot stays the fallback until this one
    // is complete. Failing to write these records is not an error, since the cache may be
    // read-only.
    for (const std::string& file : absent_) cache_.MarkAbsent(commit_, file).IgnoreError();
    if (const absl::Status status = cache_.SetCommit(id_.revision, commit_); !status.ok()) {
      Log(Severity::kWarning, Cat("Without the Hub, the cache will not find this version of ",
                                  Quote(id_.ToString()), ". ", status.message()));
    }
    return part;
  }

 private:
  absl::Status Resolve() {
    if (IsGitId(id_.revision) && (cache_.Has(id_.revision, kConfigFile) ||
                                  cache_.Has(id_.revision, checkpoint::kAdapterConfigFile))) {
      commit_ = id_.revision;
      return absl::OkStatus();
    }
    PITH_ASSIGN_OR_RETURN(const RemoteFile config, client_.Resolve());
    commit_ = config.commit;
    if (!cache_.Has(commit_, config.name)) remote_.emplace(config.name, config);
    return absl::OkStatus();
  }

  absl::Status CheckBeforeWeights(const ModelPart& part, const PartCheck& check) {
    for (const std::string_view file : {kConfigFile, kRecordFile}) {
      PITH_RETURN_IF_ERROR(Obtain(file).status());
    }
    PITH_RETURN_IF_ERROR(check(part, Arrived::kConfig));
    for (const std::string& file : part.files.settings) PITH_RETURN_IF_ERROR(Obtain(file).status());
    return check(part, Arrived::kAllButWeights);
  }

  absl::StatusOr<bool> Exists(std::string_view file) {
    if (remote_.contains(file) || cache_.Has(commit_, file)) return true;
    if (cache_.IsMarkedAbsent(commit_, file)) return false;
    PITH_ASSIGN_OR_RETURN(const std::optional<RemoteFile> remote, client_.Find(commit_, file));
    if (remote) {
      remote_.emplace(file, *remote);
    } else {
      absent_.emplace_back(file);
    }
    return remote.has_value();
  }

  // Downloads `file` unless it is cached. Exists(file) must have been called.
  absl::StatusOr<std::filesystem::path> Obtain(std::string_view file) {
    if (const auto remote = remote_.find(file); remote != remote_.end()) {
      PITH_RETURN_IF_ERROR(Store(remote->second));
    }
    return cache_.SnapshotFolder(commit_) / file;
  }

  absl::Status Store(const RemoteFile& file) {
    PITH_ASSIGN_OR_RETURN(const WritableFile lock, cache_.LockBlob(file.etag, interruption_));
    if (cache_.Has(commit_, file.name)) return absl::OkStatus();  // Stored while we waited.
    std::error_code error;
    if (std::filesystem::file_size(cache_.BlobPath(file.etag), error) != file.bytes || error) {
      PITH_RETURN_IF_ERROR(DownloadBlob(file));
    }
    return cache_.Link(file.etag, commit_, file.name);
  }

  absl::Status DownloadBlob(const RemoteFile& file) {
    // The second attempt starts afresh, in case the first continued a damaged leftover.
    for (int attempt = 0; attempt < 2; ++attempt) {
      PITH_ASSIGN_OR_RETURN(BlobWriter blob,
                            BlobWriter::Open(cache_.BlobPath(file.etag), file.bytes));
      const auto report = [&] {
        if (progress_) progress_({file.name, blob.size(), file.bytes});
      };
      if (blob.size() < file.bytes) report();
      const auto append = [&](std::string_view piece) {
        PITH_RETURN_IF_ERROR(blob.Append(piece));
        if (blob.size() < file.bytes) report();
        return absl::OkStatus();
      };
      PITH_RETURN_IF_ERROR(client_.Download(file, blob.size(), append));
      PITH_ASSIGN_OR_RETURN(const bool is_intact, blob.Commit());
      if (is_intact) {
        report();
        return absl::OkStatus();
      }
    }
    return Error(absl::StatusCode::kDataLoss, "CHECKSUM_MISMATCH",
                 Cat(file.name, " of ", Quote(id_.ToString()),
                     " did not match its checksum, twice, and was discarded. Check HF_ENDPOINT and "
                     "any proxy that could alter downloads."),
                 {{"file", file.name}});
  }

  const HubId& id_;
  const HubCache& cache_;
  HubClient& client_;
  const ProgressCallback& progress_;
  const Interruption& interruption_;
  std::string commit_;
  std::map<std::string, RemoteFile, std::less<>> remote_;  // On the Hub, and not in the snapshot.
  std::vector<std::string> absent_;                        // Not on the Hub, and not yet marked so.
};

}  // namespace

absl::StatusOr<ModelPart> FetchFromHub(const HubId& id, const Selection& selection,
                                       const HubSettings& settings,
                                       const ProgressCallback& progress, const PartCheck& check) {
  const HubCache cache(settings.cache, id.repo);
  const std::optional<ModelPart> cached = FindInCache(id, selection, cache);
  if (settings.offline) {
    if (cached) {
      if (selection.tokenizer) WarnIfTokenizerSettingsAreUnknown(id, cache, cached->version);
      return *cached;
    }
    return Error(
        absl::StatusCode::kFailedPrecondition, "HUB_OFFLINE",
        Cat(Quote(id.ToString()), " is not a folder, the cache ", Quote(settings.cache.string()),
            " has no complete copy of it, and offline mode forbids a download. Unset "
            "HF_HUB_OFFLINE and TRANSFORMERS_OFFLINE, or set HF_HUB_CACHE to a cache "
            "that has it."));
  }

  HubClient client(settings, id,
                   cached ? HubClient::Retries::kOneShortTry : HubClient::Retries::kWithBackoff);
  absl::StatusOr<ModelPart> fetched =
      Update(id, cache, client, progress, settings.interruption).Run(selection, check);
  if (fetched.ok()) return fetched;
  PITH_RETURN_IF_ERROR(settings.interruption());
  if (!cached) return fetched;
  if (!absl::IsUnavailable(fetched.status())) {
    return WithContext(fetched.status(),
                       "Cannot update the cached copy (set HF_HUB_OFFLINE=1 to use it as it is)");
  }
  Log(Severity::kWarning,
      Cat("Using the cached commit ", cached->version, " of ", Quote(id.ToString()),
          ", which may be out of date. ", fetched.status().message()));
  if (selection.tokenizer) WarnIfTokenizerSettingsAreUnknown(id, cache, cached->version);
  return *cached;
}

}  // namespace pith::hub
