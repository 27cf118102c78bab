#include "core/model/cpu/panels.h"

#include <algorithm>

namespace pith::model::cpu {
namespace {

// Where `column` begins. Its values are `width` apart.
std::ptrdiff_t StartOf(const Panels& panels, int column) {
  return std::ptrdiff_t{column / panels.width} * panels.width * panels.depth +
         column % panels.width;
}

void ZeroLastPanel(const Panels& shape, float* panels) {
  if (shape.columns % shape.width == 0) return;
  std::fill(panels + StartOf(shape, shape.columns / shape.width * shape.width),
            panels + shape.size(), 0.0F);
}

}  // namespace

void Panels::Pack(const SplitRows& matrix, float* panels) const {
  ZeroLastPanel(*this, panels);
  for (int column = 0; column < columns; column += width) {
    float* panel = panels + StartOf(*this, column);
    for (int k = 0; k < depth; ++k, panel += width) {
      std::copy_n(matrix[k] + column, std::min(width, columns - column), panel);
    }
  }
}

void Panels::PackTransposed(const SplitRows& matrix, float* panels) const {
  ZeroLastPanel(*this, panels);
  for (int column = 0; column < columns; ++column) {
    const float* from = matrix[column];
    float* to = panels + StartOf(*this, column);
    for (std::ptrdiff_t k = 0; k < depth; ++k) to[k * width] = from[k];
  }
}

void Panels::UnpackTransposed(const float* panels, Rows<float> matrix) const {
  for (int column = 0; column < columns; ++column) {
    const float* from = panels + StartOf(*this, column);
    float* to = From(matrix, column).data;
    for (std::ptrdiff_t k = 0; k < depth; ++k) to[k] = from[k * width];
  }
}

}  // namespace pith::model::cpu
