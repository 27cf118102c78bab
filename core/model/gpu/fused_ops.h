#pragma once

#include <absl/status/status.h>

#include "core/model/gpu/kernels.h"
#include "core/model/passes/packed_ops.h"

namespace pith::model {

// The packed pass with Pith's own kernels in place of some of LibTorch's. The weights are float16,
// and the model has passed CheckFusable().
class FusedOps final : public PackedOps {
 public:
  static constexpr Steps kSteps = {};

  FusedOps(const PackedModel& model, DeviceBatch lists, const RowBounds& bounds,
           const cuda::Kernels& kernels);

  at::Tensor AddLinear(const at::Tensor& x, const at::Tensor& y, const Affine& linear,
                       const Affine* norm) const override;
  at::Tensor Expand(const at::Tensor& x, const LayerWeights& layer) const override;

 private:
  at::Tensor AttendUnpadded(const AttentionInput& input) const override;

  const cuda::Kernels& kernels_;
};

// Whether the kernels can take a model of this shape, and if not, why.
absl::Status CheckFusable(const Config& config);

// Writes the part of `output` that belongs to the first `rows` rows, of which none has more than
// `longest` tokens. `row_starts` is the whole batch's, on the device.
void AttendShortRows(const cuda::Kernels& kernels, const AttentionInput& input,
                     const at::Tensor& row_starts, int rows, int longest, const at::Tensor& output);

}  // namespace pith::model
