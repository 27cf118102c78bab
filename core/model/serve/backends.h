#pragma once

#include <memory>

#include <absl/status/statusor.h>

#include "core/checkpoint/stored_weights.h"
#include "core/model/serve/packed_backend.h"
#include "core/schedule/gradient_backend.h"

namespace pith::model {

struct Backends {
  LoadedBackend packed;
  std::shared_ptr<const schedule::GradientBackend> gradients;
};

// Reads a model's weights, and readies its passes. On a CPU that Pith has kernels for, the packed
// pass runs on those, if they take the model and in a first run agree with LibTorch's operators.
// Only then is there a draft, which the caller should put to TryDraft().
// Their memory goes back to the driver or the system when the backends have been dropped.
absl::StatusOr<Backends> LoadBackends(const Config& config, const checkpoint::StoredWeights& file,
                                      const BackendOptions& options);

}  // namespace pith::model
