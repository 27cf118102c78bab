#pragma once

#include <span>
#include <vector>

#include "core/model/cpu/buffer.h"
#include "core/model/cpu/panels.h"

namespace pith::model::cpu {

// A linear layer whose weights are packed once, for one set of kernels.
class PackedLinear {
 public:
  // `weight` has the shape [outputs, inputs], as in a checkpoint.
  PackedLinear(const Kernels& kernels, std::span<const float> weight, std::span<const float> bias);

  // `product` gives the rows, and any residual and activation. Every thread of an OpenMP team must
  // call it, and they share the work; it returns when all is done.
  void Apply(Product product) const;

  // Writes the weights back in their first shape.
  void Unpack(float* weight) const;

  const Panels& shape() const { return shape_; }
  const float* panels() const { return weights_.data(); }
  std::span<const float> bias() const { return bias_; }

 private:
  const Kernels* kernels_;
  Panels shape_;
  Buffer weights_;
  std::vector<float> bias_;
};

}  // namespace pith::model::cpu
