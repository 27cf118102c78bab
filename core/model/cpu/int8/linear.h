#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/model/cpu/int8/kernels.h"
#include "core/model/cpu/linear.h"

namespace pith::model::cpu::int8 {

// A linear layer in int8, with a scale for each output and, as it runs, for each run of each row of
// inputs.
class Linear final : public QuantizedLinear {
 public:
  // `weight` has the shape [outputs, inputs], as in a checkpoint.
  Linear(const Kernels& kernels, std::span<const float> weight, std::span<const float> bias);

  void Reserve(int rows, QuantizedInputs& scratch) const override;
  void Apply(const cpu::Product& product, QuantizedInputs& scratch) const override;

 private:
  // `weights` is padded to whole runs.
  void PackColumn(int column, std::span<const float> weights);

  const Kernels& kernels_;
  int depth_;
  int runs_;
  int columns_;
  // As Weights describes them.
  BasicBuffer<std::uint32_t> words_;
  std::vector<std::uint32_t> offsets_;
  std::vector<float> scales_;
  std::vector<float> bias_;
};

}  // namespace pith::model::cpu::int8
