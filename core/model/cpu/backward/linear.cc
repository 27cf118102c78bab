#include "core/model/cpu/backward/linear.h"

#include <omp.h>

#include <algorithm>

namespace pith::model::cpu {

void ApplyTransposed(const GradientKernels& kernels, const PackedLinear& linear,
                     const TransposedProduct& product) {
  // A block's inputs and outputs should stay in the second-level cache. Each block of rows
  // transposes the weights again.
  constexpr int kBlockRows = 192;
  constexpr int kBlockColumns = 384;
  // Several blocks a thread, so that the others can take over from one that is delayed.
  constexpr int kBlocksPerThread = 4;
  const auto blocks_in = [](int size, int block) { return (size + block - 1) / block; };

  const Panels& shape = linear.shape();
  const int rows = blocks_in(product.rows, blocks_in(product.rows, kBlockRows));
  const int row_blocks = blocks_in(product.rows, rows);
  const int threads = omp_get_num_threads();
  const int wanted = std::max(threads == 1 ? 1 : blocks_in(kBlocksPerThread * threads, row_blocks),
                              blocks_in(shape.depth, kBlockColumns));
  const int columns = RoundUp(blocks_in(shape.depth, wanted), shape.width);

  const int blocks = row_blocks * blocks_in(shape.depth, columns);
#pragma omp for schedule(dynamic)
  for (int index = 0; index < blocks; ++index) {
    const int row = index % row_blocks * rows;
    const int column = index / row_blocks * columns;
    kernels.multiply_transposed({.rows = std::min(rows, product.rows - row),
                                 .depth = shape.columns,
                                 .columns = std::min(columns, shape.depth - column),
                                 .in = From(product.in, row),
                                 .panels = {linear.panels() + std::ptrdiff_t{column} * shape.width,
                                            std::ptrdiff_t{shape.depth} * shape.width},
                                 .out = From(product.out, row, column),
                                 .add = product.add});
  }
}

}  // namespace pith::model::cpu
