#pragma once

#include <ATen/core/Tensor.h>

#include "core/model/passes/device_batch.h"

namespace pith::model {

// A language model's logits [rows, labels]: the sums of the log-probabilities of the batch's
// targets. `x` has a row for each of DeviceBatch::read_tokens, and only those meet `output_layer`,
// which is [vocabulary, hidden]. Differentiable in `x`.
at::Tensor ScoreTargets(const at::Tensor& output_layer, const at::Tensor& x,
                        const DeviceBatch& lists);

}  // namespace pith::model
