// Products of two matrices of which neither is packed, as training needs: its weights change at
// every step.
#pragma once

#include "core/model/cpu/kernels.h"

namespace pith::model::cpu {

struct Factor {
  Rows<const float> rows;
  bool transposed = false;  // Whether `rows` are the factor's columns.
};

// out = left * right + bias, where left is [rows, depth] and right is [depth, columns].
struct MatrixProduct {
  int rows = 0;
  int depth = 0;
  int columns = 0;
  Factor left;
  Factor right;
  const float* bias = nullptr;  // May be null.
  Rows<float> out;
};

// No size may be 0, and `kernels` must have GradientKernels. The result does not depend on
// `threads`.
void MultiplyMatrices(const Kernels& kernels, const MatrixProduct& product, int threads);

}  // namespace pith::model::cpu
