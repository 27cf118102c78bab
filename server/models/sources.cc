#include "server/models/sources.h"

#include <chrono>
#include <utility>

#include "core/base/log.h"
#include "core/model/serve/room.h"
#include "core/model/weights/checkpoint.h"
#include "server/models/record.h"

namespace pith::server {
namespace {

namespace fs = std::filesystem;

// Announces each file with its size, then reports on it every few seconds.
class DownloadLog {
 public:
  explicit DownloadLog(std::string source) : source_(std::move(source)) {}

  void operator()(const hub::DownloadProgress& progress) {
    constexpr std::chrono::seconds kInterval(2);
    const auto now = std::chrono::steady_clock::now();
    if (progress.file != file_) {
      file_ = progress.file;
      Log(Severity::kProgress, Cat("Downloading ", file_, " (", FormatBytes(progress.total_bytes),
                                   ") of ", source_, "."));
    } else if (now - reported_ >= kInterval) {
      Log(Severity::kProgress, Cat(file_, ": ", FormatBytes(progress.done_bytes), " of ",
                                   FormatBytes(progress.total_bytes), "."));
    } else {
      return;
    }
    reported_ = now;
  }

 private:
  std::string source_;
  std::string file_;
  std::chrono::steady_clock::time_point reported_;
};

bool IsWithin(const fs::path& path, const fs::path& root) {
  const fs::path relative = path.lexically_relative(root);
  return !relative.empty() && *relative.begin() != "..";
}

// The path as written must be inside a root before the disk is asked about it, and so must the
// place that its links lead to.
absl::StatusOr<fs::path> AdmitFolder(std::span<const fs::path> roots, const std::string& source) {
  const fs::path written = fs::path(source).lexically_normal();
  for (const fs::path& root : roots) {
    std::error_code error;
    const fs::path real_root = fs::canonical(root, error);
    if (error || source.find('\0') != std::string::npos) continue;
    if (!IsWithin(written, real_root) &&
        !IsWithin(written, fs::absolute(root, error).lexically_normal()))
      continue;
    fs::path real = fs::weakly_canonical(written, error);
    if (!error && IsWithin(real, real_root)) return real;
  }
  return Error(absl::StatusCode::kPermissionDenied, "SOURCE_NOT_ALLOWED",
               Cat(Quote(source),
                   " is not in a folder that callers may name. Give a Hub id, or an "
                   "absolute path under one of the server's --model_root folders."));
}

absl::Status CheckArrived(const checkpoint::ModelFolders& folders, hub::Arrived arrived,
                          model::Use use) {
  // Pith reads what it trained as it did in training, whatever else the base's files had set.
  if (folders.adapter.empty() && HasRecord(folders.config)) return absl::OkStatus();
  PITH_RETURN_IF_ERROR(model::CheckSourceConfig(folders, use));
  if (arrived == hub::Arrived::kConfig) return absl::OkStatus();
  return text::Tokenizer::CheckSettings(folders.tokenizer, folders.config);
}

absl::StatusOr<hub::Snapshot> FetchChecked(const std::string& source, model::Use use,
                                           const model::BackendOptions& backend,
                                           hub::FetchOptions options,
                                           const hub::ProgressCallback& progress = {}) {
  options.precheck = [use, &backend](const checkpoint::ModelFolders& folders,
                                     hub::Arrived arrived) -> absl::Status {
    PITH_RETURN_IF_ERROR(CheckArrived(folders, arrived, use));
    PITH_ASSIGN_OR_RETURN(const model::Config config, model::ReadConfig(folders.config));
    // A decoder's weights can be many times the memory, and take an hour to download.
    if (config.causal) PITH_RETURN_IF_ERROR(model::CheckRoomForModel(config, backend));
    if (arrived == hub::Arrived::kConfig) return absl::OkStatus();
    return model::LoadTokenizer(folders, config).status();
  };
  DownloadLog log(source);
  const auto report = [&](const hub::DownloadProgress& now) {
    log(now);
    if (progress) progress(now);
  };
  PITH_ASSIGN_OR_RETURN(hub::Snapshot snapshot, hub::Fetch(source, report, options));
  PITH_RETURN_IF_ERROR(CheckArrived(snapshot.folders(), hub::Arrived::kAllButWeights, use));
  return snapshot;
}

}  // namespace

absl::StatusOr<hub::Snapshot> FetchSource(const std::string& source, model::Use use,
                                          const model::BackendOptions& backend) {
  return FetchChecked(source, use, backend, {});
}

absl::StatusOr<hub::Snapshot> FetchSourceWithin(std::span<const fs::path> roots,
                                                const std::string& source, model::Use use,
                                                const model::BackendOptions& backend,
                                                const CallerFetch& fetch) {
  const auto admit = [roots](const std::string& folder) { return AdmitFolder(roots, folder); };
  return FetchChecked(source, use, backend,
                      {.interruption = fetch.interruption,
                       .admit_folder = admit,
                       .download_weights = fetch.download_weights},
                      fetch.progress);
}

}  // namespace pith::server
