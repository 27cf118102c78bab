#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/train/options.h"
#include "core/train/tensor_file.h"

namespace pith::train {

// AdamW with clipping, as one fused pass over the weights. Matrices decay; biases and LayerNorm,
// which are the vectors, do not.
class AdamW {
 public:
  // Makes `parameters` record gradients, into buffers that last from step to step.
  AdamW(const NamedTensors& parameters, const Options& options);

  // Applies and clears the gradients. `step` counts from 1. If they are not finite, changes nothing
  // and returns false.
  bool Update(std::int64_t step, double learning_rate);

  // The parameters and their moments: all that a checkpoint has to hold.
  const NamedTensors& state() const { return state_; }

 private:
  struct Group {
    double weight_decay = 0;
    std::vector<at::Tensor> weights, gradients, means, squares;
  };

  std::array<Group, 2> groups_;
  NamedTensors state_;
  double max_gradient_norm_;
};

}  // namespace pith::train
