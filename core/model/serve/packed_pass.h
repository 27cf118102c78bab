#pragma once

#include <memory>

#include "core/model/gpu/kernels.h"
#include "core/model/gpu/padding.h"
#include "core/model/passes/packed_ops.h"
#include "core/model/spec/precision.h"

namespace pith::model {

// The packed pass on LibTorch as a backend. It chooses attention's kernels for each batch.
class PackedPass final : public schedule::Backend {
 public:
  struct Options {
    Device device;
    bool flash_attention = false;  // Needs kFlashSteps.
    // If set, the weights must be float16 and the model must pass CheckFusable().
    const cuda::Kernels* kernels = nullptr;
  };

  // Throws what LibTorch throws.
  PackedPass(Config config, Weights weights, const Options& options);

  absl::StatusOr<explain::Logits> Forward(const schedule::Batch& batch) const override;

  const Config& config() const { return model_.config; }
  const Device& device() const { return options_.device; }
  Precision precision() const {
    return model_.weights.words.scalar_type() == at::kHalf ? Precision::kFloat16
                                                           : Precision::kFloat32;
  }
  int labels() const { return model_.weights.labels(); }

  // The longest row that a graph should take.
  int LongestGraphRow() const;

  RowBounds BoundsFor(const schedule::Batch& batch) const;
  // For every batch that is padded to `size`.
  RowBounds BoundsFor(const PaddedSize& size) const;

  // `lists` was uploaded with `bounds.bins`.
  std::unique_ptr<TorchOps> MakeOps(DeviceBatch lists, const RowBounds& bounds) const;

 private:
  bool NeedsBins(int longest, int farthest) const;

  const PackedModel model_;
  const Options options_;
};

}  // namespace pith::model
