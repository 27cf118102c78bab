#include "server/models/model_loader.h"

#include <algorithm>
#include <utility>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/model/device/threads.h"
#include "server/models/record.h"
#include "server/models/warm_up.h"
#include "server/rpc/limits.h"

namespace pith::server {
namespace {

constexpr int kShortWarmUp = 128;  // Tokens.

int StatedMaxTokens(const ServedModel& served) {
  const int positions = served.classifier.config.max_tokens();
  int tokens = served.classifier.tokenizer->traits().max_tokens.value_or(positions);
  // An earlier release kept the length that it trained with in the record alone.
  if (served.training && served.training->settings().max_tokens() >= kFewestTokens) {
    tokens = served.training->settings().max_tokens();
  }
  return std::min(tokens, positions);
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

ModelLoader::ModelLoader(model::BackendOptions backend, std::vector<std::filesystem::path> roots,
                         schedule::Scheduler* scheduler)
    : backend_(backend), roots_(std::move(roots)), scheduler_(scheduler) {}

absl::StatusOr<ServedModel> ModelLoader::Load(const hub::Snapshot& snapshot,
                                              const LoadOptions& options) const {
  ServedModel served{.version = snapshot.version, .files = snapshot};
  PITH_ASSIGN_OR_RETURN(served.training, ReadRecord(snapshot.folder));
  PITH_ASSIGN_OR_RETURN(served.classifier, thread_.Await([&] {
    return model::LoadClassifier(snapshot.folders(),
                                 {backend_, options.head, options.read_markers});
  }));
  served.stated_max_tokens = StatedMaxTokens(served);
  if (options.task) {
    PITH_ASSIGN_OR_RETURN(served.task, ReadTask(*options.task, served.classifier, nullptr));
  }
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
  PITH_ASSIGN_OR_RETURN(const hub::Snapshot snapshot,
                        FetchSource(source, model::Use::kLanguageModel, backend_));
  PITH_ASSIGN_OR_RETURN(auto loaded, thread_.Await([&] {
    return model::LoadLanguageModel(snapshot.folders(), backend_);
  }));
  if (scheduler_ == nullptr) return loaded;
  PITH_RETURN_IF_ERROR(WarmUp(loaded.config, loaded.sampler->backend, *scheduler_, kShortWarmUp));
  return loaded;
}

}  // namespace pith::server
