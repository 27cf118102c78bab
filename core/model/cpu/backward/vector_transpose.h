// Transposition, and products with a transpose, for the instruction set `Isa`. Mind the rules in
// vector_math.h.
#pragma once

#include <cstddef>
#include <utility>

#include "core/model/cpu/backward/kernels.h"
#include "core/model/cpu/vector_math.h"

namespace pith::model::cpu {

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array would bring shared inline functions.
template <typename Isa>
class VectorTranspose : VectorMath<Isa> {
  using Math = VectorMath<Isa>;
  using Floats = typename Isa::Floats;
  using Math::kLanes, Math::Load, Math::Min, Math::Splat, Math::Store;
  using Lanes = std::make_integer_sequence<int, kLanes>;

 public:
  static constexpr int kPanelWidth = 2 * kLanes;

  static void Transpose(Rows<const float> from, int rows, int columns, Rows<float> to) {
    for (int row = 0; row < rows; row += kLanes) {
      for (int column = 0; column < columns; column += kLanes) {
        const Rows<const float> square{from.data + row * from.stride + column, from.stride};
        const Rows<float> mirror{to.data + column * to.stride + row, to.stride};
        if (row + kLanes <= rows && column + kLanes <= columns) {
          TransposeSquare(square, mirror);
        } else {
          TransposeEdge(square, Min(kLanes, rows - row), Min(kLanes, columns - column), mirror);
        }
      }
    }
  }

  // The weights are transposed a piece at a time, into the first-level cache. While every row
  // passes over one piece, the next is fetched from memory.
  static void Multiply(const TransposedProduct& product) {
    for (int k = 0; k < product.depth; k += kPieceDepth) {
      for (int column = 0; column < product.columns; column += kPanelWidth) {
        MultiplyPiece(product, k, column);
      }
    }
  }

 private:
  static constexpr int kPieceDepth = 24576 / (kPanelWidth * sizeof(float));

  // Within each group of four lanes, alternates two of `a` with two of `b`, from lane `kFirst` on.
  template <int kFirst, int... kLane>
  static Floats Interleave(Floats a, Floats b, std::integer_sequence<int, kLane...>) {
    return __builtin_shufflevector(
        a, b, (kLane / 4 * 4 + kFirst + kLane % 4 / 2 + kLane % 2 * kLanes)...);
  }

  // Exchanges the odd runs of `kRun` lanes in `a` with the even ones in `b`.
  template <int kRun, int... kLane>
  static void Exchange(Floats& a, Floats& b, std::integer_sequence<int, kLane...>) {
    const Floats even =
        __builtin_shufflevector(a, b, ((kLane & kRun) != 0 ? kLanes + kLane - kRun : kLane)...);
    b = __builtin_shufflevector(a, b, ((kLane & kRun) != 0 ? kLanes + kLane : kLane + kRun)...);
    a = even;
  }

  // Transposes squares of four, and then those squares' places.
  static void TransposeSquare(Rows<const float> from, Rows<float> to) {
    Floats rows[kLanes];
#pragma GCC unroll 4
    for (int first = 0; first < kLanes; first += 4) {
      const auto row = [&](int i) { return Load(from.data + (first + i) * from.stride); };
      const Floats even_low = Interleave<0>(row(0), row(2), Lanes());
      const Floats even_high = Interleave<2>(row(0), row(2), Lanes());
      const Floats odd_low = Interleave<0>(row(1), row(3), Lanes());
      const Floats odd_high = Interleave<2>(row(1), row(3), Lanes());
      rows[first] = Interleave<0>(even_low, odd_low, Lanes());
      rows[first + 1] = Interleave<2>(even_low, odd_low, Lanes());
      rows[first + 2] = Interleave<0>(even_high, odd_high, Lanes());
      rows[first + 3] = Interleave<2>(even_high, odd_high, Lanes());
    }
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) {
      if ((i & 4) == 0) Exchange<4>(rows[i], rows[i + 4], Lanes());
    }
    if constexpr (kLanes == 16) {
#pragma GCC unroll 8
      for (int i = 0; i < 8; ++i) Exchange<8>(rows[i], rows[i + 8], Lanes());
    }
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) Store(rows[i], to.data + i * to.stride);
  }

  static void TransposeEdge(Rows<const float> from, int rows, int columns, Rows<float> to) {
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; ++column) {
        to.data[column * to.stride + row] = from.data[row * from.stride + column];
      }
    }
  }

  // One transposed piece, times a few rows.
  struct Tile {
    int depth;
    Rows<const float> in;
    const float* weights;
    Rows<const float> upcoming;  // What to fetch meanwhile, of each panel of the next piece.
    int pace;                    // The floats to fetch for each step in depth.
    Rows<float> out;
    bool add;
  };

  template <int kRows>
  [[gnu::noinline]] static void MultiplyTile(const Tile& tile) {
    Floats sums[kRows][2];
#pragma GCC unroll 16
    for (int row = 0; row < kRows; ++row) {
      sums[row][0] = sums[row][1] = Floats{};
      __builtin_prefetch(tile.out.data + row * tile.out.stride);
    }
    const float* const in = tile.in.data;
    const std::ptrdiff_t stride = tile.in.stride;
    for (int first = 0; first < tile.depth; first += kPanelWidth) {
      const float* upcoming = tile.upcoming.data + first / kPanelWidth * tile.upcoming.stride;
      const int end = Min(first + kPanelWidth, tile.depth);
#pragma GCC unroll 2
      for (std::ptrdiff_t k = first; k < end; ++k, upcoming += tile.pace) {
        const Floats left = Load(tile.weights + k * kPanelWidth);
        const Floats right = Load(tile.weights + k * kPanelWidth + kLanes);
        __builtin_prefetch(upcoming, 0, 2);
#pragma GCC unroll 16
        for (int row = 0; row < kRows; ++row) {
          const Floats value = Splat(in[row * stride + k]);
          sums[row][0] += value * left;
          sums[row][1] += value * right;
        }
      }
    }
#pragma GCC unroll 32
    for (int i = 0; i < 2 * kRows; ++i) {
      float* const out = tile.out.data + i / 2 * tile.out.stride + i % 2 * kLanes;
      Store(tile.add ? sums[i / 2][i % 2] + Load(out) : sums[i / 2][i % 2], out);
    }
  }

  template <int kRows = Isa::kTileRows>
  static void MultiplyRows(int rows, const Tile& tile) {
    if constexpr (kRows > 1) {
      if (rows < kRows) return MultiplyRows<kRows - 1>(rows, tile);
    }
    MultiplyTile<kRows>(tile);
  }

  // The piece from depth `k` of the panel's worth of columns at `column`, times every row.
  static void MultiplyPiece(const TransposedProduct& product, int k, int column) {
    const auto packed = [&](int at_k, std::ptrdiff_t at_column) {
      return product.panels.data + at_k / kPanelWidth * product.panels.stride +
             at_column * kPanelWidth;
    };
    const int depth = Min(kPieceDepth, product.depth - k);
    const int columns = Min(kPanelWidth, product.columns - column);
    alignas(64) float piece[kPieceDepth * kPanelWidth];
    if (columns < kPanelWidth) __builtin_memset(piece, 0, depth * kPanelWidth * sizeof(float));
    for (int first = 0; first < depth; first += kPanelWidth) {
      Transpose({packed(k + first, column), kPanelWidth}, columns, kPanelWidth,
                {piece + first * kPanelWidth, kPanelWidth});
    }

    const float* const next = column + columns < product.columns ? packed(k, column + columns)
                              : k + depth < product.depth        ? packed(k + depth, 0)
                                                                 : packed(k, column);
    // The tiles share the rows evenly, and the first few share the fetching.
    const int tiles = (product.rows + Isa::kTileRows - 1) / Isa::kTileRows;
    const int fetchers = Min(tiles, 8);
    const int pace = (kPanelWidth + fetchers - 1) / fetchers;
    for (int index = 0, row = 0; index < tiles; ++index) {
      const int rows = (product.rows - row) / (tiles - index);
      const int fetched = Min(index * pace, kPanelWidth - pace) * kPanelWidth;
      MultiplyRows(
          rows, {.depth = depth,
                 .in = {product.in.data + row * product.in.stride + k, product.in.stride},
                 .weights = piece,
                 .upcoming = {next + fetched, product.panels.stride},
                 .pace = index < fetchers ? pace : 0,
                 .out = {product.out.data + row * product.out.stride + column, product.out.stride},
                 .add = product.add || k > 0});
      row += rows;
    }
  }
};
// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace pith::model::cpu
