// The packed forward pass in LibTorch's operators, and optionally Pith's kernels.
#pragma once

#include <vector>

#include <ATen/core/Tensor.h>

#include "core/cuda/kernels.h"
#include "core/model/attention.h"
#include "core/model/device_batch.h"
#include "core/model/weights.h"

namespace pith::model {

// What the host knows of a batch's rows when it chooses attention's kernels.
struct RowOutline {
  // No row is longer.
  int longest = 0;
  // The first so many rows have at most cuda::ShortAttention::kMaxLength tokens each.
  int short_rows = 0;
  // Only grouped attention and layers that are not plain need it.
  const schedule::Batch* batch = nullptr;
};

class PackedPass final : public schedule::Backend {
 public:
  struct Options {
    Device device;
    bool flash_attention = false;  // Only for plain layers.
    // If set, the weights must be float16 and the model must pass CheckFusable().
    const cuda::Kernels* kernels = nullptr;
  };

  // Throws what LibTorch throws.
  PackedPass(Config config, Weights weights, const Options& options);

  absl::StatusOr<explain::Logits> Forward(const schedule::Batch& batch) const override;

  // Queues the pass on the current stream and returns its logits, without waiting. With flash
  // attention, what it queues depends only on `rows` and the sizes of `lists`. Throws.
  at::Tensor Run(const DeviceBatch& lists, const RowOutline& rows) const;

 private:
  at::Tensor Attend(const AttentionInput& input, const at::Tensor& row_starts,
                    const RowOutline& rows) const;

  const Config config_;
  const Weights weights_;
  const Options options_;
  std::vector<DistanceVectors> distances_;  // By layer. No input changes them.
};

}  // namespace pith::model
