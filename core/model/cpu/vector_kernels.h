// The body of the kernels, for the instruction set `Isa`. Mind the rules in vector_math.h.
#pragma once

#include <cstddef>

#include "core/model/cpu/kernels.h"
#include "core/model/cpu/vector_math.h"

namespace pith::model::cpu {

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array would bring shared inline functions.
template <typename Isa>
class VectorKernels : VectorMath<Isa> {
  using Math = VectorMath<Isa>;
  using Floats = typename Isa::Floats;
  using Math::kLanes, Math::Load, Math::Min, Math::Splat, Math::Store, Math::Sum;

  static constexpr int kPanelWidth = 2 * kLanes;
  // A panel is used in pieces of this depth, so that one stays in the first-level cache while every
  // row passes over it.
  static constexpr int kPieceDepth = 24576 / (kPanelWidth * sizeof(float));

  // One piece of one panel, times a few rows.
  struct Tile {
    int depth;
    Rows<const float> in;
    const float* weights;
    const float* upcoming;  // Weights to fetch from memory meanwhile: a quarter of a piece.
    // The sums start from these two, either of which may be null.
    const float* bias;
    Rows<const float> start;
    Rows<float> out;
  };

  template <int kRows>
  [[gnu::noinline]] static void MultiplyTile(const Tile& tile) {
    Floats sums[kRows][2];
#pragma GCC unroll 16
    for (int row = 0; row < kRows; ++row) {
      sums[row][0] = sums[row][1] = Floats{};
      if (tile.start.data != nullptr) __builtin_prefetch(tile.start.data + row * tile.start.stride);
      __builtin_prefetch(tile.out.data + row * tile.out.stride);
    }
    const float* const in = tile.in.data;
    const std::ptrdiff_t stride = tile.in.stride;
#pragma GCC unroll 4
    for (std::ptrdiff_t k = 0; k < tile.depth; ++k) {
      const Floats left = Load(tile.weights + k * kPanelWidth);
      const Floats right = Load(tile.weights + k * kPanelWidth + kLanes);
      __builtin_prefetch(tile.upcoming + k * (kPanelWidth / 4), 0, 2);
#pragma GCC unroll 16
      for (int row = 0; row < kRows; ++row) {
        const Floats value = Splat(in[row * stride + k]);
        sums[row][0] += value * left;
        sums[row][1] += value * right;
      }
    }
#pragma GCC unroll 32
    for (int i = 0; i < 2 * kRows; ++i) {
      const int row = i / 2;
      const int column = i % 2 * kLanes;
      Floats sum = sums[row][i % 2];
      if (tile.bias != nullptr) sum += Load(tile.bias + column);
      if (tile.start.data != nullptr)
        sum += Load(tile.start.data + row * tile.start.stride + column);
      Store(sum, tile.out.data + row * tile.out.stride + column);
    }
  }

  template <int kRows = Isa::kTileRows>
  static void MultiplyRows(int rows, const Tile& tile) {
    if constexpr (kRows > 1) {
      if (rows < kRows) return MultiplyRows<kRows - 1>(rows, tile);
    }
    MultiplyTile<kRows>(tile);
  }

  // For a last panel that is wider than the columns left.
  static void MultiplyNarrowTile(int rows, int columns, Tile tile) {
    float bias[kPanelWidth] = {};
    float sums[Isa::kTileRows * kPanelWidth] = {};
    const std::size_t bytes = columns * sizeof(float);
    if (tile.bias != nullptr) __builtin_memcpy(bias, tile.bias, bytes);
    for (int row = 0; row < rows && tile.start.data != nullptr; ++row) {
      __builtin_memcpy(sums + row * kPanelWidth, tile.start.data + row * tile.start.stride, bytes);
    }
    const Rows<float> out = tile.out;
    tile.bias = bias;
    tile.start = {sums, kPanelWidth};
    tile.out = {sums, kPanelWidth};
    MultiplyRows(rows, tile);
    for (int row = 0; row < rows; ++row) {
      __builtin_memcpy(out.data + row * out.stride, sums + row * kPanelWidth, bytes);
    }
  }

  // The piece from depth `k` of the panel at `column`, times every row.
  static void MultiplyPiece(const Product& product, int k, int column) {
    const auto piece = [&](std::ptrdiff_t at_k, std::ptrdiff_t at_column) {
      return product.weights + at_column * product.depth + at_k * kPanelWidth;
    };
    const int depth = Min(kPieceDepth, product.depth - k);
    const int columns = Min(kPanelWidth, product.columns - column);
    const float* next = column + columns < product.columns ? piece(k, column + columns)
                        : k + depth < product.depth        ? piece(k + depth, 0)
                                                           : piece(k, column);
    const Rows<const float> start =
        k == 0 ? product.residual : Rows<const float>{product.out.data, product.out.stride};
    for (int row = 0, index = 0; row < product.rows; row += Isa::kTileRows, ++index) {
      const Tile tile{
          .depth = depth,
          .in = {product.in.data + row * product.in.stride + k, product.in.stride},
          .weights = piece(k, column),
          .upcoming = next + std::ptrdiff_t{Min(index, 3)} * depth * (kPanelWidth / 4),
          .bias = k == 0 && product.bias != nullptr ? product.bias + column : nullptr,
          .start = {start.data == nullptr ? nullptr : start.data + row * start.stride + column,
                    start.stride},
          .out = {product.out.data + row * product.out.stride + column, product.out.stride}};
      const int rows = Min(Isa::kTileRows, product.rows - row);
      columns == kPanelWidth ? MultiplyRows(rows, tile) : MultiplyNarrowTile(rows, columns, tile);
    }
  }

  static void Multiply(const Product& product) {
    for (int k = 0; k < product.depth; k += kPieceDepth) {
      for (int column = 0; column < product.columns; column += kPanelWidth) {
        MultiplyPiece(product, k, column);
      }
    }
    for (int row = 0; row < product.rows && product.activation != nullptr; ++row) {
      Math::ActivateRow(*product.activation, product.out.data + row * product.out.stride,
                        product.columns);
    }
  }

  static void Normalize(const Norm& norm, float* row) {
    const int whole = norm.width / kLanes * kLanes;
    const auto mean_of = [&](auto term) {
      Floats sums{};
      for (int i = 0; i < whole; i += kLanes) sums += term(Load(row + i));
      float sum = Sum(sums);
      for (int i = whole; i < norm.width; ++i) sum += term(row[i]);
      return sum / static_cast<float>(norm.width);
    };
    const float mean = norm.subtracts_mean ? mean_of([](auto x) { return x; }) : 0;
    const float variance = mean_of([mean](auto x) { return (x - mean) * (x - mean); });
    const float scale = 1 / __builtin_sqrtf(variance + norm.epsilon);
    for (int i = 0; i < whole; i += kLanes) {
      Store((Load(row + i) - mean) * scale * Load(norm.weight + i) + Load(norm.bias + i), row + i);
    }
    for (int i = whole; i < norm.width; ++i) {
      row[i] = (row[i] - mean) * scale * norm.weight[i] + norm.bias[i];
    }
  }

  static void Softmax(float* row, int length, float scale) {
    const int padded = (length + kLanes - 1) / kLanes * kLanes;
    for (int i = length; i < padded; ++i) row[i] = -__builtin_inff();
    Floats maxima = Load(row);
    for (int i = kLanes; i < padded; i += kLanes) maxima = Math::Max(maxima, Load(row + i));
    float highest = maxima[0];
    for (int lane = 1; lane < kLanes; ++lane)
      highest = maxima[lane] > highest ? maxima[lane] : highest;

    Floats sums{};
    for (int i = 0; i < padded; i += kLanes) {
      const Floats share = Math::Exp((Load(row + i) - highest) * scale);
      Store(share, row + i);
      sums += share;
    }
    const float inverse = 1 / Sum(sums);
    for (int i = 0; i < padded; i += kLanes) Store(Load(row + i) * inverse, row + i);
  }

 public:
  static constexpr Kernels Table() {
    return {Isa::kName, kPanelWidth, Isa::kTileRows, &Multiply, &Normalize, &Softmax};
  }
};
// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace pith::model::cpu
