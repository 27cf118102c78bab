#include "core/model/cpu/linear.h"

#include "core/model/cpu/blocks.h"

namespace pith::model::cpu {

PackedLinear::PackedLinear(const Kernels& kernels, std::span<const float> weight,
                           std::span<const float> bias)
    : kernels_(&kernels),
      shape_{.depth = static_cast<int>(weight.size() / bias.size()),
             .columns = static_cast<int>(bias.size()),
             .width = kernels.panel_width},
      bias_(bias.begin(), bias.end()) {
  shape_.PackTransposed(Rows<const float>{weight.data(), shape_.depth},
                        weights_.Reserve(shape_.size()));
}

void PackedLinear::Apply(Product product, QuantizedInputs* scratch) const {
  if (quantized_) return quantized_->Apply(product, *scratch);
  product.depth = shape_.depth;
  const Blocks blocks(product.rows, shape_.columns, kernels_->tile_rows, shape_.width);
#pragma omp for schedule(dynamic)
  for (int index = 0; index < blocks.size(); ++index) {
    const auto [row, column, rows, columns] = blocks[index];
    Product block = product;
    block.rows = rows;
    block.columns = columns;
    block.in = From(product.in, row);
    block.weights = weights_.data() + std::ptrdiff_t{column} * shape_.depth;
    block.bias = bias_.data() + column;
    block.out = From(product.out, row, column);
    if (product.residual.data != nullptr) block.residual = From(product.residual, row, column);
    kernels_->multiply(block);
  }
}

void PackedLinear::Unpack(float* weight) const {
  shape_.UnpackTransposed(weights_.data(), {weight, shape_.depth});
}

}  // namespace pith::model::cpu
