// The packed forward pass in LibTorch's operators, and optionally Pith's kernels.
#pragma once

#include <vector>

#include <ATen/core/Tensor.h>

#include "core/model/gpu/kernels.h"
#include "core/model/gpu/padding.h"
#include "core/model/passes/attention.h"
#include "core/model/passes/device_batch.h"
#include "core/model/weights/weights.h"

namespace pith::model {

// The bounds on a batch's rows by which the host chooses attention's kernels.
struct RowBounds {
  int longest = 0;   // No row is longer.
  int farthest = 0;  // No position is higher.
  // The first so many rows have at most cuda::ShortAttention::kMaxLength tokens each.
  int short_rows = 0;
  BinShape bins;  // None unless some layer needs BinnedAttention.
};

class PackedPass final : public schedule::Backend {
 public:
  struct Options {
    Device device;
    // For the layers that have neither distances nor, in a given batch, a window.
    bool flash_attention = false;
    // If set, the weights must be float16 and the model must pass CheckFusable().
    const cuda::Kernels* kernels = nullptr;
  };

  // Throws what LibTorch throws.
  PackedPass(Config config, Weights weights, const Options& options);

  absl::StatusOr<explain::Logits> Forward(const schedule::Batch& batch) const override;

  const Config& config() const { return config_; }
  const Device& device() const { return options_.device; }
  int labels() const { return weights_.labels(); }

  // The longest row that a graph should take.
  int LongestGraphRow() const;
  // Bounds that hold for every batch that is padded to `size`.
  RowBounds BoundsFor(const PaddedSize& size) const;

  // Queues the pass on the current stream and returns its logits, without waiting. `lists` was
  // uploaded with `bounds.bins`. What is queued depends only on `bounds` and the lists' sizes.
  // Throws.
  at::Tensor Run(const DeviceBatch& lists, const RowBounds& bounds) const;

 private:
  RowBounds BoundsFor(const schedule::Batch& batch) const;
  bool NeedsBins(const RowBounds& bounds) const;
  // By Pith's kernel for short rows, and by flash attention for the others.
  at::Tensor AttendUnpadded(const AttentionInput& input, const at::Tensor& row_starts,
                            const RowBounds& bounds) const;

  const Config config_;
  const Weights weights_;
  const Options options_;
  const PositionEncoding encoding_;
  std::vector<DistanceVectors> distances_;  // By layer. No input changes them.
};

}  // namespace pith::model
