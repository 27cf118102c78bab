// Pith's own kernels (core/model/gpu/kernels.h), applied to float16 tensors on the current stream.
#pragma once

#include <ATen/core/Tensor.h>
#include <absl/status/status.h>

#include "core/model/gpu/kernels.h"
#include "core/model/passes/attention.h"
#include "core/model/weights/weights.h"

namespace pith::model {

// Whether the kernels can take a model of this shape, and if not, why.
absl::Status CheckFusable(const Config& config);

// FinishLayer() without dropout.
at::Tensor FinishLayerFused(const cuda::Kernels& kernels, const Config& config,
                            const LayerWeights& layer, const at::Tensor& input,
                            const at::Tensor& attended);

// Writes the part of `output` that belongs to the first `rows` rows, of which none has more than
// `longest` tokens. `row_starts` is the whole batch's, on the device.
void AttendShortRows(const cuda::Kernels& kernels, const AttentionInput& input,
                     const at::Tensor& row_starts, int rows, int longest, const at::Tensor& output);

}  // namespace pith::model
