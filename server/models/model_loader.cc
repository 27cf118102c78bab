#include "server/models/model_loader.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/model/device/threads.h"
#include "server/models/record.h"
#include "server/models/warm_up.h"

namespace pith::server {
namespace {

namespace fs = std::filesystem;

constexpr int kShortWarmUp = 128;  // Tokens.

// Announces each file with its size, then reports on it every few seconds.
class DownloadLog {
 public:
  explicit DownloadLog(std::string source) : source_(std::move(source)) {}

  void operator()(const hub::DownloadProgress& progress) {
    constexpr std::chrono::seconds kInterval(2);
    const auto now = std::chrono::steady_clock::now();
    if (progress.file != file_) {
      file_ = progress.file;
      Log(Severity::kInfo, Cat("Downloading ", file_, " (", FormatBytes(progress.total_bytes),
                               ") of ", source_, "."));
    } else if (now - reported_ >= kInterval) {
      Log(Severity::kInfo, Cat(file_, ": ", FormatBytes(progress.done_bytes), " of ",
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

// A batch should fill the device, and no more: every call waits for the one that is running.
int DefaultBatchTokens(const model::Device& device, int threads) {
  return device.gpu ? 16384 : std::clamp(128 * threads, 512, 4096);
}

}  // namespace

absl::StatusOr<model::BackendOptions> PrepareBackend(const DeviceOptions& options) {
  PITH_ASSIGN_OR_RETURN(const model::Device device, model::OpenDevice(options.name));
  const int threads = model::SetCpuThreads(options.threads);
  const int batch_tokens =
      options.max_batch_tokens > 0 ? options.max_batch_tokens : DefaultBatchTokens(device, threads);
  Log(Severity::kInfo, Cat("Running on ", device.name(), " with ",
                           device.gpu ? Cat(options.streams, " streams") : Cat(threads, " threads"),
                           " and batches of up to ", batch_tokens, " tokens."));
  return model::BackendOptions{.device = device,
                               .precision = options.precision == "float32"
                                                ? model::Precision::kFloat32
                                                : model::Precision::kFloat16,
                               .flash_attention = options.flash_attention,
                               .fused_kernels = options.fused_kernels,
                               .cuda_graphs = options.cuda_graphs,
                               .streams = options.streams,
                               .max_batch_tokens = batch_tokens,
                               .cpu_kernels = options.cpu_kernels,
                               .drafts = options.drafts};
}

std::string DescribeBackend(const model::LoadedBackend& packed) {
  return Cat(NameOf(packed.precision), packed.flash_attention ? ", flash attention" : "",
             packed.fused_kernels ? ", fused kernels" : "",
             packed.cuda_graphs ? ", CUDA graphs" : "",
             packed.cpu_kernels.empty() ? "" : Cat(", ", packed.cpu_kernels, " kernels"),
             packed.draft == nullptr ? "" : Cat(", int8 draft on ", packed.draft_kernels));
}

ModelLoader::ModelLoader(model::BackendOptions backend, std::vector<fs::path> roots,
                         schedule::Scheduler* scheduler)
    : backend_(backend), roots_(std::move(roots)), scheduler_(scheduler) {}

absl::StatusOr<hub::Snapshot> ModelLoader::Fetch(const std::string& source) {
  return hub::Fetch(source, DownloadLog(source));
}

absl::StatusOr<hub::Snapshot> ModelLoader::FetchForCaller(const std::string& source,
                                                          const Interruption& interruption) const {
  if (source.find_first_of("/.~") != 0)
    return hub::FetchHubModel(source, DownloadLog(source), interruption);

  // The path as written must be inside a root before the disk is asked about it, and so must the
  // place that its links lead to.
  const fs::path written = fs::path(source).lexically_normal();
  for (const fs::path& root : roots_) {
    std::error_code error;
    const fs::path real_root = fs::canonical(root, error);
    if (error || source.find('\0') != std::string::npos) continue;
    if (!IsWithin(written, real_root) &&
        !IsWithin(written, fs::absolute(root, error).lexically_normal()))
      continue;
    const fs::path real = fs::weakly_canonical(written, error);
    if (!error && IsWithin(real, real_root)) return Fetch(real);
  }
  return Error(absl::StatusCode::kPermissionDenied, "SOURCE_NOT_ALLOWED",
               Cat(Quote(source),
                   " is not in a folder that callers may name. Give a Hub id, or an "
                   "absolute path under one of the server's --model_root folders."));
}

absl::StatusOr<ServedModel> ModelLoader::Load(const hub::Snapshot& snapshot,
                                              std::optional<explain::Head> head) const {
  ServedModel served{.version = snapshot.version, .folder = snapshot.folder};
  PITH_ASSIGN_OR_RETURN(served.training, ReadRecord(snapshot.folder));
  PITH_ASSIGN_OR_RETURN(served.classifier, thread_.Await([&] {
    return model::LoadClassifier(snapshot.folder, {backend_, head});
  }));
  if (scheduler_ == nullptr) return served;
  // A full batch for each worker, but on the CPU, where that would keep callers waiting for little.
  const int tokens =
      backend_.device.gpu ? backend_.streams * backend_.max_batch_tokens : kShortWarmUp;
  PITH_RETURN_IF_ERROR(
      WarmUp(served.classifier.config, served.classifier.packed.backend, *scheduler_, tokens));
  return served;
}

absl::StatusOr<model::LanguageModel> ModelLoader::LoadLanguageModel(
    const std::string& source) const {
  PITH_ASSIGN_OR_RETURN(const hub::Snapshot snapshot, Fetch(source));
  PITH_ASSIGN_OR_RETURN(auto loaded, thread_.Await([&] {
    return model::LoadLanguageModel(snapshot.folder, backend_);
  }));
  if (scheduler_ == nullptr) return loaded;
  PITH_RETURN_IF_ERROR(WarmUp(loaded.config, loaded.sampler->backend, *scheduler_, kShortWarmUp));
  return loaded;
}

}  // namespace pith::server
