#include "core/model/cpu/int8/linear.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "core/model/cpu/blocks.h"

namespace pith::model::cpu::int8 {
namespace {

// The smallest that keeps whole runs of weights within the limits. NaN unless they are finite.
float ScaleOfWeights(std::span<const float> weights) {
  float scale = 1e-15F;  // For weights so small that their squares vanish.
  for (std::size_t start = 0; start < weights.size(); start += kGroupDepth) {
    const float* const group = &weights[start];
    float squares = 0;
    float pair = 0;
#pragma omp simd reduction(+ : squares) reduction(max : pair)
    for (int word = 0; word < kRunWords; ++word) {
      const float a = group[word];
      const float b = group[kRunWords + word];
      squares += a * a + b * b;
      pair = std::max(std::max(pair, std::abs(a + b)), std::max(std::abs(a), std::abs(b)));
    }
    if (!std::isfinite(squares)) return std::nanf("");
    scale = std::max({scale, pair / kMaxValue, std::sqrt(squares) / kMaxGroupNorm});
  }
  return scale;
}

// To the nearest whole number, for magnitudes below 2^22.
int RoundWeight(float value) {
  constexpr float kRound = 12582912;  // Adding 1.5 * 2^23 leaves the number in the low bits.
  return static_cast<std::int8_t>(std::bit_cast<std::uint32_t>(value + kRound));
}

}  // namespace

Linear::Linear(const Kernels& kernels, std::span<const float> weight, std::span<const float> bias)
    : kernels_(kernels),
      depth_(static_cast<int>(weight.size() / bias.size())),
      runs_(DivideUp(depth_, kRunDepth)),
      columns_(static_cast<int>(bias.size())),
      bias_(bias.begin(), bias.end()) {
  const std::size_t padded = RoundUp(columns_, kernels.panel_width);
  bias_.resize(padded);
  scales_.resize(padded);
  offsets_.resize(padded * runs_);
  std::fill_n(words_.Reserve(offsets_.size() * kRunWords), offsets_.size() * kRunWords, 0);
  std::vector<float> column_weights(runs_ * kRunDepth);
  for (int column = 0; column < columns_; ++column) {
    std::ranges::copy(weight.subspan(std::ptrdiff_t{column} * depth_, depth_),
                      column_weights.begin());
    PackColumn(column, column_weights);
  }
}

void Linear::PackColumn(int column, std::span<const float> weights) {
  scales_[column] = ScaleOfWeights(weights);
  const float inverse = 1 / scales_[column];
  const int width = kernels_.panel_width;
  for (int run = 0; run < runs_; ++run) {
    const float* const values = &weights[run * kRunDepth];
    std::array<std::uint32_t, kRunWords> words{};
    std::array<std::uint32_t, 2> offsets{};  // Of each group.
    for (int byte = 0; byte < 4; ++byte) {
      int sum = 0;
      for (int word = 0; word < kRunWords; ++word) {
        const int value = RoundWeight(values[byte * kRunWords + word] * inverse);
        words[word] |= static_cast<std::uint32_t>(value & 255) << (8 * byte);
        sum += value;
      }
      offsets[byte / 2] -= kInputOffset * sum;
    }
    const std::ptrdiff_t panel_run = std::ptrdiff_t{column / width} * runs_ + run;
    for (int word = 0; word < kRunWords; ++word) {
      words_.data()[(panel_run * kRunWords + word) * width + column % width] = words[word];
    }
    offsets_[panel_run * width + column % width] = kernels_.sums_in_halves
                                                       ? (offsets[0] & 0xffff) | offsets[1] << 16
                                                       : offsets[0] + offsets[1];
  }
}

void Linear::Reserve(int rows, QuantizedInputs& scratch) const {
  const std::size_t runs = static_cast<std::size_t>(RoundUp(rows, kernels_.tile_rows)) * runs_;
  scratch.scales.Reserve(runs);
  scratch.words.Reserve(runs * kRunWords);
}

void Linear::Apply(const cpu::Product& product, QuantizedInputs& scratch) const {
  const int tile_rows = kernels_.tile_rows;
  const std::ptrdiff_t runs = runs_;
#pragma omp for
  for (int row = 0; row < product.rows; ++row) {
    const std::ptrdiff_t first = (row - row % tile_rows) * runs + row % tile_rows;
    kernels_.quantize(From(product.in, row).data, depth_, scratch.words.data() + first * kRunWords,
                      scratch.scales.data() + first);
  }

  const Blocks blocks(product.rows, columns_, tile_rows, kernels_.panel_width);
#pragma omp for schedule(dynamic)
  for (int index = 0; index < blocks.size(); ++index) {
    const auto [row, column, rows, columns] = blocks[index];
    Product block{.rows = rows,
                  .runs = runs_,
                  .columns = columns,
                  .in = {.words = scratch.words.data() + row * runs * kRunWords,
                         .scales = scratch.scales.data() + row * runs},
                  .weights = {.words = words_.data() + column * runs * kRunWords,
                              .offsets = offsets_.data() + column * runs,
                              .scales = scales_.data() + column,
                              .bias = bias_.data() + column},
                  .out = From(product.out, row, column),
                  .activation = product.activation};
    if (product.residual.data != nullptr) block.residual = From(product.residual, row, column);
    kernels_.multiply(block);
  }
}

}  // namespace pith::model::cpu::int8
