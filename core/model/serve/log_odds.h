#pragma once

#include <ATen/core/Tensor.h>

#include "core/schedule/gradient_backend.h"

namespace pith::model {

// The derivatives of each row's log-odds in its logits: 1 for the target, and under a softmax, less
// each other label's share among the others. A likelihood p has 1 / (1 - p). On the device, so that
// backward need not wait.
at::Tensor LogOddsSlopes(const at::Tensor& logits, const schedule::GradientBatch& batch);

}  // namespace pith::model
