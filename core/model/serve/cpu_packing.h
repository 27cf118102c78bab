// Turns LibTorch's tensors into what Pith's CPU kernels read.
#pragma once

#include <vector>

#include "core/model/cpu/encoder.h"
#include "core/model/weights/weights.h"

namespace pith::model {

// `distance_table` is DistanceTable().
cpu::Layer PackLayer(const cpu::Kernels& kernels, const Config& config, const LayerWeights& layer,
                     const at::Tensor& distance_table);

// Owns what one batch's cpu::PositionTables point to, but for the prefixes, which must have
// their memory.
class BatchTables {
 public:
  BatchTables(const Config& config, const schedule::Batch& batch);

  cpu::PositionTables tables() const;

 private:
  at::Tensor global_rotations_;
  at::Tensor local_rotations_;
  at::Tensor buckets_;
  std::vector<float*> prefixes_;
};

}  // namespace pith::model
