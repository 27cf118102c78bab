#pragma once

#include <absl/status/statusor.h>

#include "core/model/weights/weights.h"
#include "core/schedule/gradient_backend.h"

namespace pith::model {

// The check at load that a differentiable pass agrees with LibTorch's autograd, on one short row
// with a gap in its positions and with kept, faded and removed tokens.
class GradientTrial {
 public:
  // Runs autograd, and keeps no reference to `weights`, which are float32 on the CPU.
  GradientTrial(const Config& config, const Weights& weights);

  absl::Status Check(const schedule::GradientBackend& backend) const;

 private:
  schedule::GradientBatch batch_;
  absl::StatusOr<schedule::TokenGradients> expected_;
};

}  // namespace pith::model
