// The layout of Product::weights.
#pragma once

#include <cstddef>

#include "core/model/cpu/buffer.h"

namespace pith::model::cpu {

struct Panels {
  int depth = 0;
  int columns = 0;
  int width = 0;  // Kernels::panel_width.

  std::size_t size() const { return static_cast<std::size_t>(RoundUp(columns, width)) * depth; }

  // From a matrix of the shape [depth, columns].
  void Pack(Rows<const float> matrix, float* panels) const;
  // From and to one of the shape [columns, depth].
  void PackTransposed(Rows<const float> matrix, float* panels) const;
  void UnpackTransposed(const float* panels, Rows<float> matrix) const;
};

}  // namespace pith::model::cpu
