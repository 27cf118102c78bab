#include "core/model/serve/packed_backend.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "core/base/log.h"
#include "core/model/device/torch_support.h"
#include "core/model/gpu/fused_ops.h"
#include "core/model/gpu/graphs.h"
#include "core/model/serve/graph_backend.h"
#include "core/model/serve/packed_pass.h"
#include "core/model/serve/trial.h"

namespace pith::model {
namespace {

// Whether `status` is OK. If not, it is logged as the reason for `consequence`.
bool WarnUnlessOk(const absl::Status& status, std::string_view consequence) {
  if (!status.ok()) Log(Severity::kWarning, Cat(consequence, " ", status.message()));
  return status.ok();
}

absl::Status CheckKernelsApply(const Config& config, bool float16_on_gpu) {
  PITH_RETURN_IF_ERROR(CheckFusable(config));
  if (cuda::CompiledKernels() == nullptr) {
    return absl::FailedPreconditionError(
        "This build lacks them. Run scripts/setup nvcc, and then scripts/build.");
  }
  if (!float16_on_gpu) return absl::FailedPreconditionError("They need a GPU and float16.");
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const schedule::Backend>> WithGraphs(
    const BackendOptions& options, const std::shared_ptr<const PackedPass>& pass,
    const PackedPass& plain) {
  if (!options.device.gpu) return absl::FailedPreconditionError("They need a GPU.");
  if (pass->config().causal) return absl::FailedPreconditionError("They do not take a decoder.");
  PITH_RETURN_IF_ERROR(CatchTorchErrors(cuda::CheckGraphSupport));
  return MakeGraphBackend(
      {.pass = pass,
       .sizes = PaddedSizes(pass->LongestGraphRow(), options.max_batch_tokens),
       .streams = std::max(options.streams, 1),
       .make_graph_set = std::bind_front(cuda::MakeGraphSet, *options.device.gpu)},
      plain);
}

}  // namespace

absl::StatusOr<LoadedBackend> MakePackedBackend(const Config& config, const Weights& weights,
                                                const BackendOptions& options) {
  const auto plain =
      std::make_shared<const PackedPass>(config, weights, PackedPass::Options{options.device});
  LoadedBackend loaded{.labels = weights.labels(), .precision = plain->precision()};
  const bool float16_on_gpu = loaded.precision == Precision::kFloat16 && options.device.gpu;
  Weights listed = weights;
  for (const Parameter& parameter : ListParameters(config, loaded.labels, listed)) {
    const bool tied =
        config.predicts_next && config.tied_words && parameter.tensor == &listed.classifier.weight;
    if (!tied) loaded.parameters += parameter.tensor->numel();
  }

  const schedule::Batch trial = TrialBatch(config, cuda::ShortAttention::kMaxLength + 8);
  PITH_ASSIGN_OR_RETURN(const explain::Logits expected, plain->Forward(trial));

  std::shared_ptr<const PackedPass> best = plain;
  const auto adopt = [&](const PackedPass::Options& faster) {
    auto candidate = std::make_shared<const PackedPass>(config, weights, faster);
    absl::Status status = CheckAgreement(candidate->Forward(trial), expected, loaded.precision);
    if (status.ok()) best = std::move(candidate);
    return status;
  };
  if (float16_on_gpu && options.flash_attention && kFlashSteps.Includes(config.steps())) {
    loaded.flash_attention =
        WarnUnlessOk(adopt({.device = options.device, .flash_attention = true}),
                     "Flash attention is off, so this model runs slower.");
  }
  if (options.fused_kernels) {
    absl::Status status = CheckKernelsApply(config, float16_on_gpu);
    if (status.ok()) {
      status = adopt({.device = options.device,
                      .flash_attention = loaded.flash_attention,
                      .kernels = cuda::CompiledKernels()});
    }
    loaded.fused_kernels = WarnUnlessOk(status, "FUSED KERNELS WERE ASKED FOR BUT ARE OFF.");
  }
  loaded.backend = best;
  if (options.cuda_graphs) {
    const auto graphs = WithGraphs(options, best, *plain);
    loaded.cuda_graphs = WarnUnlessOk(graphs.status(), "CUDA GRAPHS WERE ASKED FOR BUT ARE OFF.");
    if (graphs.ok()) loaded.backend = *graphs;
  }
  return loaded;
}

}  // namespace pith::model
