#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "core/model/cpu/buffer.h"
#include "core/model/cpu/panels.h"

namespace pith::model::cpu {

// Where a quantised layer rounds its inputs to. One may serve any number of layers in turn.
struct QuantizedInputs {
  BasicBuffer<std::uint32_t> words;
  Buffer scales;
};

// A linear layer in a narrower number format than float32. PackedLinear describes its methods.
class QuantizedLinear {
 public:
  virtual ~QuantizedLinear() = default;

  virtual void Reserve(int rows, QuantizedInputs& scratch) const = 0;
  virtual void Apply(const Product& product, QuantizedInputs& scratch) const = 0;
};

// A linear layer whose weights are packed once, for one set of kernels. It computes in their
// precision.
class PackedLinear {
 public:
  // `weight` has the shape [outputs, inputs], as in a checkpoint.
  PackedLinear(const Kernels& kernels, std::span<const float> weight, std::span<const float> bias);
  explicit PackedLinear(std::unique_ptr<const QuantizedLinear> quantized)
      : quantized_(std::move(quantized)) {}

  // Grows `scratch` to what Apply() needs for up to `rows` rows. Float32 weights need none.
  void Reserve(int rows, QuantizedInputs& scratch) const {
    if (quantized_) quantized_->Reserve(rows, scratch);
  }

  // `product` gives the rows, and any residual and activation. Every thread of an OpenMP team must
  // call it, and they share the work and `scratch`; it returns when all is done.
  void Apply(Product product, QuantizedInputs* scratch = nullptr) const;

  // The rest is for float32 weights alone.

  // Writes the weights back in their first shape.
  void Unpack(float* weight) const;

  const Panels& shape() const { return shape_; }
  const float* panels() const { return weights_.data(); }
  std::span<const float> bias() const { return bias_; }

 private:
  const Kernels* kernels_ = nullptr;
  Panels shape_;
  Buffer weights_;
  std::vector<float> bias_;
  std::unique_ptr<const QuantizedLinear> quantized_;  // If set, in place of the above.
};

}  // namespace pith::model::cpu
