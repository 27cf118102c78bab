#include "core/model/cpu/backward/matrix_product.h"

#include <algorithm>
#include <cstddef>

#include "core/model/cpu/backward/kernels.h"
#include "core/model/cpu/blocks.h"
#include "core/model/cpu/buffer.h"
#include "core/model/cpu/panels.h"

namespace pith::model::cpu {
namespace {

// Every thread of the team calls these.

void PackFactor(const GradientKernels& kernels, const Factor& factor, const Panels& shape,
                float* panels) {
#pragma omp for schedule(static)
  for (int column = 0; column < shape.columns; column += shape.width) {
    const Panels one{shape.depth, std::min(shape.width, shape.columns - column), shape.width};
    float* panel = panels + std::ptrdiff_t{column} * shape.depth;
    if (!factor.transposed) {
      one.Pack(From(factor.rows, 0, column), panel);
    } else if (one.columns < one.width) {
      one.PackTransposed(From(factor.rows, column), panel);
    } else {
      kernels.transpose(From(factor.rows, column), one.columns, one.depth, {panel, one.width});
    }
  }
}

void TransposeInStrips(const GradientKernels& kernels, Rows<const float> from, int rows,
                       int columns, Rows<float> to) {
  constexpr int kStrip = 64;
#pragma omp for schedule(static)
  for (int column = 0; column < columns; column += kStrip) {
    kernels.transpose(From(from, 0, column), rows, std::min(kStrip, columns - column),
                      From(to, column));
  }
}

}  // namespace

void MultiplyMatrices(const Kernels& kernels, const MatrixProduct& product, int threads) {
  const GradientKernels& transposing = *GradientKernelsFor(kernels);
  const Panels shape{product.depth, product.columns, kernels.panel_width};
  // Allocated here, since an exception must not leave the team.
  Buffer panels;
  panels.Reserve(shape.size());
  Buffer buffer;
  const Rows<float> turned =
      product.left.transposed ? buffer.ReserveRows(product.rows, product.depth) : Rows<float>();
  const Rows<const float> left = product.left.transposed ? Const(turned) : product.left.rows;

#pragma omp parallel num_threads(threads)
  {
    PackFactor(transposing, product.right, shape, panels.data());
    if (product.left.transposed)
      TransposeInStrips(transposing, product.left.rows, product.depth, product.rows, turned);
    const Blocks blocks(product.rows, product.columns, kernels.tile_rows, shape.width);
#pragma omp for schedule(dynamic)
    for (int index = 0; index < blocks.size(); ++index) {
      const auto [row, column, rows, columns] = blocks[index];
      kernels.multiply({.rows = rows,
                        .depth = product.depth,
                        .columns = columns,
                        .in = From(left, row),
                        .weights = panels.data() + std::ptrdiff_t{column} * product.depth,
                        .out = From(product.out, row, column),
                        .bias = product.bias == nullptr ? nullptr : product.bias + column});
    }
  }
}

}  // namespace pith::model::cpu
