#include "core/model/cpu/linear.h"

#include <omp.h>

#include <algorithm>

namespace pith::model::cpu {
namespace {

// A block's inputs and outputs should stay in the second-level cache.
constexpr int kBlockRows = 144;
constexpr int kBlockColumns = 384;
// Several blocks a thread, so that the others can take over from one that is delayed.
constexpr int kBlocksPerThread = 8;

int Blocks(int size, int block) { return (size + block - 1) / block; }

}  // namespace

PackedLinear::PackedLinear(const Kernels& kernels, std::span<const float> weight,
                           std::span<const float> bias)
    : kernels_(&kernels),
      shape_{.depth = static_cast<int>(weight.size() / bias.size()),
             .columns = static_cast<int>(bias.size()),
             .width = kernels.panel_width},
      bias_(bias.begin(), bias.end()) {
  shape_.PackTransposed({weight.data(), shape_.depth}, weights_.Reserve(shape_.size()));
}

void PackedLinear::Apply(Product product) const {
  const int rows =
      RoundUp(Blocks(product.rows, Blocks(product.rows, kBlockRows)), kernels_->tile_rows);
  const int row_blocks = Blocks(product.rows, rows);
  const int threads = omp_get_num_threads();
  const int wanted = threads == 1 ? 1 : Blocks(kBlocksPerThread * threads, row_blocks);
  const int columns =
      RoundUp(Blocks(shape_.columns, std::max(wanted, Blocks(shape_.columns, kBlockColumns))),
              shape_.width);
  product.depth = shape_.depth;

  const int blocks = row_blocks * Blocks(shape_.columns, columns);
#pragma omp for schedule(dynamic)
  for (int index = 0; index < blocks; ++index) {
    const int row = index % row_blocks * rows;
    const int column = index / row_blocks * columns;
    Product block = product;
    block.rows = std::min(rows, product.rows - row);
    block.columns = std::min(columns, shape_.columns - column);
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
