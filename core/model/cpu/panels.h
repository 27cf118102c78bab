// The layout of Product::weights.
#pragma once

#include <cstddef>

#include "core/model/cpu/buffer.h"

namespace pith::model::cpu {

// A matrix whose first `count` rows lie apart from the rest.
struct SplitRows {
  Rows<const float> first;
  int count = 0;
  Rows<const float> rest;

  const float* operator[](int row) const {
    return row < count ? From(first, row).data : From(rest, row - count).data;
  }
};

struct Panels {
  int depth = 0;
  int columns = 0;
  int width = 0;  // Kernels::panel_width.

  std::size_t size() const { return static_cast<std::size_t>(RoundUp(columns, width)) * depth; }

  // From a matrix of the shape [depth, columns].
  void Pack(const SplitRows& matrix, float* panels) const;
  // From and to one of the shape [columns, depth].
  void PackTransposed(const SplitRows& matrix, float* panels) const;
  void UnpackTransposed(const float* panels, Rows<float> matrix) const;

  void Pack(Rows<const float> matrix, float* panels) const {
    Pack(SplitRows{.rest = matrix}, panels);
  }
  void PackTransposed(Rows<const float> matrix, float* panels) const {
    PackTransposed(SplitRows{.rest = matrix}, panels);
  }
};

}  // namespace pith::model::cpu
