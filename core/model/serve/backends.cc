#include "core/model/serve/backends.h"

#include <utility>

#include "core/base/log.h"
#include "core/model/cpu/int8/draft.h"
#include "core/model/cpu/ops.h"
#include "core/model/device/torch_support.h"
#include "core/model/serve/cpu_backend.h"
#include "core/model/serve/cpu_gradients.h"
#include "core/model/serve/gradient_backend.h"
#include "core/model/serve/gradient_trial.h"
#include "core/model/serve/room.h"
#include "core/model/serve/trial.h"

namespace pith::model {
namespace {

absl::StatusOr<Backends> OnLibTorch(const Config& config, const Weights& weights,
                                    const BackendOptions& options) {
  PITH_ASSIGN_OR_RETURN(LoadedBackend packed, MakePackedBackend(config, weights, options));
  return Backends{std::move(packed),
                  MakeGradientBackend(config, [weights] { return weights; }, options.device)};
}

std::shared_ptr<const schedule::GradientBackend> CheckedGradients(const CpuBackend& own,
                                                                  const GradientTrial& trial) {
  auto gradients = MakeCpuGradientBackend(own);
  const absl::Status status = trial.Check(*gradients);
  if (status.ok()) return gradients;
  Log(Severity::kWarning,
      Cat("This model's gradients run on LibTorch, slower and in more memory. ", status.message()));
  return MakeGradientBackend(own.model->encoder.config, own.unpack, {});
}

absl::StatusOr<Backends> OnKernels(const Config& config, Weights weights,
                                   const BackendOptions& options, const cpu::Kernels& kernels) {
  PITH_ASSIGN_OR_RETURN(LoadedBackend packed, MakePackedBackend(config, weights, options));
  const schedule::Batch trial = TrialBatch(config, 40);
  PITH_ASSIGN_OR_RETURN(const explain::Logits expected, packed.backend->Forward(trial));
  packed.backend.reset();  // Or it would keep the matrices alive beside their packed form.
  const GradientTrial gradient_trial(config, weights);

  const CpuBackend own = MakeCpuBackend(config, std::move(weights), kernels);
  if (const absl::Status status =
          CheckAgreement(own.backend->Forward(trial), expected, Precision::kFloat32);
      !status.ok()) {
    Log(Severity::kWarning, Cat("The ", kernels.name,
                                " kernels are off, so this model runs slower. ", status.message()));
    return OnLibTorch(config, own.unpack(), options);
  }
  packed.backend = own.backend;
  packed.cpu_kernels = kernels.name;
  if (const auto supported = cpu::int8::SupportedKernels(); options.drafts && !supported.empty()) {
    packed.draft = MakeDraftBackend(*own.model, *supported.front());
    packed.draft_kernels = supported.front()->name;
  }
  return Backends{std::move(packed), CheckedGradients(own, gradient_trial)};
}

// Owns a model's backends, and gives their memory back when the last user lets go of either.
struct Owner {
  ~Owner() {
    backends = {};
    ReleaseUnusedMemory(device);
  }

  Device device;
  Backends backends;
};

absl::StatusOr<Backends> Load(const Config& config, const checkpoint::StoredWeights& file,
                              const BackendOptions& options) {
  PITH_RETURN_IF_ERROR(CheckAllStored(config, file));
  PITH_RETURN_IF_ERROR(CheckRoomForModel(config, options));
  BindThread(options.device);
  const bool float16 = options.device.gpu && options.precision == Precision::kFloat16;
  PITH_ASSIGN_OR_RETURN(Weights weights, LoadWeights(config, file, TorchDevice(options.device),
                                                     float16 ? at::kHalf : at::kFloat));
  const bool own =
      !options.device.gpu && options.cpu_kernels && cpu::Ops::kSteps.Includes(config.steps());
  const cpu::Kernels* kernels = own ? cpu::BestKernels() : nullptr;
  return kernels == nullptr ? OnLibTorch(config, weights, options)
                            : OnKernels(config, std::move(weights), options, *kernels);
}

}  // namespace

absl::StatusOr<Backends> LoadBackends(const Config& config, const checkpoint::StoredWeights& file,
                                      const BackendOptions& options) {
  const auto owner = std::make_shared<Owner>();  // First, for the sake of a load that fails.
  owner->device = options.device;
  PITH_ASSIGN_OR_RETURN(owner->backends,
                        CatchTorchErrors([&] { return Load(config, file, options); }));
  Backends shared = owner->backends;
  shared.packed.backend = {owner, shared.packed.backend.get()};
  shared.gradients = {owner, shared.gradients.get()};
  if (shared.packed.draft != nullptr) {  // It has its own owner, since it may be dropped alone.
    const auto draft_owner = std::make_shared<Owner>();
    draft_owner->backends.packed.draft = std::move(owner->backends.packed.draft);
    shared.packed.draft = {draft_owner, shared.packed.draft.get()};
  }
  return shared;
}

}  // namespace pith::model
