// The body of the int8 kernels. Mind the rules in cpu/vector_math.h. Here `Isa` also has:
//   SignedInts                  like Ints
//   kSumsInHalves               whether sums are kept in the 16-bit halves of each lane
//   MultiplyAdd(sums, in, w)    adds the products of `in`'s unsigned bytes and `w`'s signed ones:
//                               four to each lane, or two to each half, modulo 2^16
//   AddHalves(sums)             with kSumsInHalves, the sum of each lane's two signed halves
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/model/cpu/int8/kernels.h"
#include "core/model/cpu/vector_math.h"

namespace pith::model::cpu::int8 {

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array would bring shared inline functions.
template <typename Isa>
class VectorKernels : VectorMath<Isa> {
  using Math = VectorMath<Isa>;
  using Floats = typename Isa::Floats;
  using Ints = typename Isa::Ints;
  using Word = std::uint32_t;
  using Math::kLanes, Math::Load, Math::Max, Math::Min, Math::Store;

  static constexpr int kPanelWidth = 2 * kLanes;
  static constexpr int kTileRun = Isa::kTileRows * kRunWords;  // Words in a run of a tile,
  static constexpr int kPanelRun = kPanelWidth * kRunWords;    // and of a panel.
  static constexpr int kLineWords = 16;
  // A row has two sums and two totals. Two weights and an input take three more.
  static constexpr bool kTotalsFitRegisters = 4 * Isa::kTileRows + 3 <= (kLanes == 16 ? 32 : 16);

  static Ints LoadWords(const Word* from) {
    Ints vector;
    __builtin_memcpy(&vector, from, sizeof(vector));
    return vector;
  }

  // Every lane becomes the result of `combine` over all lanes.
  template <int kDistance = kLanes / 2>
  static Floats Reduce(Floats vector, auto combine) {
    Floats other;
#pragma GCC unroll 16
    for (int lane = 0; lane < kLanes; ++lane) other[lane] = vector[lane ^ kDistance];
    if constexpr (kDistance == 1) {
      return combine(vector, other);
    } else {
      return Reduce<kDistance / 2>(combine(vector, other), combine);
    }
  }

  static float ScaleOfRun(const float* values) {
    Floats largest{};  // Of the squares.
    const auto squared_norm = [&](const float* group) {
      Floats sums{};
      for (int i = 0; i < kGroupDepth; i += kLanes) {
        const Floats square = Load(group + i) * Load(group + i);
        sums += square;
        largest = Max(largest, square);
      }
      return Reduce(sums, [](Floats a, Floats b) { return a + b; });
    };
    const Floats first = squared_norm(values);
    const Floats second = squared_norm(values + kGroupDepth);
    const Floats bounds = Max(largest * (1 / (kMaxValue * kMaxValue)),
                              Max(first, second) * (1 / (kMaxGroupNorm * kMaxGroupNorm)));
    const float bound = Reduce(bounds, [](Floats a, Floats b) { return Max(a, b); })[0];
    // The floor is for values so small that their squares vanish. The last term is 0 or NaN.
    return __builtin_sqrtf(bound + 1e-30F) + (first[0] + second[0]) * 0;
  }

  static void RoundRun(const float* values, float scale, Word* words) {
    // Adding 1.5 * 2^23 rounds to a whole number, and leaves it in the low bits.
    constexpr float kRound = 12582912 + kInputOffset;
    const float inverse = 1 / scale;
    for (int word = 0; word < kRunWords; word += kLanes) {
      Ints bytes{};
      for (int byte = 0; byte < 4; ++byte) {
        const Floats rounded = Load(values + byte * kRunWords + word) * inverse + kRound;
        bytes |= (__builtin_bit_cast(Ints, rounded) & 255) << (8 * byte);
      }
      __builtin_memcpy(words + word, &bytes, sizeof(bytes));
    }
  }

  static void Quantize(const float* row, int depth, Word* words, float* scales) {
    const int whole = depth / kRunDepth;
    // Two loops, so that the processor overlaps the long chains of the first.
    for (int run = 0; run < whole; ++run) {
      scales[run * Isa::kTileRows] = ScaleOfRun(row + run * kRunDepth);
    }
    for (int run = 0; run < whole; ++run) {
      RoundRun(row + run * kRunDepth, scales[run * Isa::kTileRows], words + run * kTileRun);
    }
    if (depth % kRunDepth == 0) return;
    float padded[kRunDepth] = {};
    __builtin_memcpy(padded, row + whole * kRunDepth, depth % kRunDepth * sizeof(float));
    Quantize(padded, kRunDepth, words + whole * kTileRun, scales + whole * Isa::kTileRows);
  }

  // One panel, times a few rows.
  struct Tile {
    int runs;
    Inputs in;
    Weights weights;
    const Word* upcoming;        // Weights to fetch from memory meanwhile: a quarter of a panel.
    Rows<const float> residual;  // May be null.
    Rows<float> out;
  };

  // Adds one run's products, times their rows' scales, to `totals`.
  template <int kRows>
  [[gnu::always_inline]] static void AddRun(const Tile& tile, std::ptrdiff_t run, Floats* totals) {
    const Word* const in = tile.in.words + run * kTileRun;
    const Word* const weights = tile.weights.words + run * kPanelRun;
    for (int word = 0; word < kPanelRun / 4; word += kLineWords) {
      __builtin_prefetch(tile.upcoming + run * (kPanelRun / 4) + word, 0, 2);
    }
    Ints sums[kRows][2];
#pragma GCC unroll 32
    for (int i = 0; i < 2 * kRows; ++i) {
      sums[i / 2][i % 2] = LoadWords(tile.weights.offsets + run * kPanelWidth + i % 2 * kLanes);
    }
#pragma GCC unroll 16
    for (int word = 0; word < kRunWords; ++word) {
      const Ints left = LoadWords(weights + word * kPanelWidth);
      const Ints right = LoadWords(weights + word * kPanelWidth + kLanes);
#pragma GCC unroll 16
      for (int row = 0; row < kRows; ++row) {
        const Ints value = in[row * kRunWords + word] - Ints{};
        sums[row][0] = Isa::MultiplyAdd(sums[row][0], value, left);
        sums[row][1] = Isa::MultiplyAdd(sums[row][1], value, right);
      }
    }
    // Hides where the totals are, so that they stay in memory and leave the registers to the sums.
    if constexpr (!kTotalsFitRegisters) asm volatile("" : "+r"(totals));
    const float* const scales = tile.in.scales + run * Isa::kTileRows;
#pragma GCC unroll 32
    for (int i = 0; i < 2 * kRows; ++i) {
      Ints sum = sums[i / 2][i % 2];
      if constexpr (Isa::kSumsInHalves) sum = Isa::AddHalves(sum);
      totals[i] += scales[i / 2] * __builtin_convertvector(
                                       __builtin_bit_cast(typename Isa::SignedInts, sum), Floats);
    }
  }

  template <int kRows>
  [[gnu::noinline]] static void MultiplyTile(const Tile& shared) {
    const Tile tile = shared;  // Or each store would make the compiler read its fields again.
    Floats totals[2 * kRows];
#pragma GCC unroll 16
    for (int row = 0; row < kRows; ++row) {
      totals[2 * row] = totals[2 * row + 1] = Floats{};
      __builtin_prefetch(tile.out.data + row * tile.out.stride);
    }
#pragma GCC unroll 1
    for (int run = 0; run < tile.runs; ++run) AddRun<kRows>(tile, run, totals);
#pragma GCC unroll 32
    for (int i = 0; i < 2 * kRows; ++i) {
      const int row = i / 2;
      const int column = i % 2 * kLanes;
      Floats value =
          totals[i] * Load(tile.weights.scales + column) + Load(tile.weights.bias + column);
      if (tile.residual.data != nullptr)
        value += Load(tile.residual.data + row * tile.residual.stride + column);
      Store(value, tile.out.data + row * tile.out.stride + column);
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
    float values[Isa::kTileRows * kPanelWidth] = {};
    const std::size_t bytes = columns * sizeof(float);
    for (int row = 0; row < rows && tile.residual.data != nullptr; ++row) {
      __builtin_memcpy(values + row * kPanelWidth, tile.residual.data + row * tile.residual.stride,
                       bytes);
    }
    const Rows<float> out = tile.out;
    tile.residual = {values, kPanelWidth};
    tile.out = {values, kPanelWidth};
    MultiplyRows(rows, tile);
    for (int row = 0; row < rows; ++row) {
      __builtin_memcpy(out.data + row * out.stride, values + row * kPanelWidth, bytes);
    }
  }

  // The panel at `column`, times every row.
  static void MultiplyPanel(const Product& product, std::ptrdiff_t column) {
    const std::ptrdiff_t runs = product.runs;
    const Weights& all = product.weights;
    const Weights panel{.words = all.words + column * runs * kRunWords,
                        .offsets = all.offsets + column * runs,
                        .scales = all.scales + column,
                        .bias = all.bias + column};
    const int columns = Min(kPanelWidth, product.columns - column);
    const Word* const next =
        column + columns < product.columns ? panel.words + runs * kPanelRun : panel.words;
    const Rows<const float> residual = product.residual;
    for (int row = 0, index = 0; row < product.rows; row += Isa::kTileRows, ++index) {
      const Tile tile{
          .runs = product.runs,
          .in = {product.in.words + row * runs * kRunWords, product.in.scales + row * runs},
          .weights = panel,
          .upcoming = next + Min(index, 3) * runs * (kPanelRun / 4),
          .residual = {residual.data == nullptr ? nullptr
                                                : residual.data + row * residual.stride + column,
                       residual.stride},
          .out = {product.out.data + row * product.out.stride + column, product.out.stride}};
      const int rows = Min(Isa::kTileRows, product.rows - row);
      columns == kPanelWidth ? MultiplyRows(rows, tile) : MultiplyNarrowTile(rows, columns, tile);
    }
  }

  // Within 2.5e-4 up to x = 10, and 0.003% beyond: far below the rounding of the product, in a
  // third of the exact form's instructions. The normal CDF is an odd polynomial plus a half, fitted
  // to GELU on [-4, 4].
  static Floats RoughGelu(Floats x) {
    const Floats floored = Max(Math::Splat(-4), x);
    const Floats t = floored > 4.0F ? Math::Splat(4) : floored;
    const Floats square = t * t;
    Floats series = square * 2.39443304e-8F - 1.66579851e-6F;
    series = series * square + 4.94910008e-5F;
    series = series * square - 8.31560867e-4F;
    series = series * square + 8.87633451e-3F;
    series = series * square - 6.48683380e-2F;
    series = series * square + 3.98185296e-1F;
    return floored * (series * t + 0.5F);
  }

  static void ActivateRow(Activation activation, float* row, int length) {
    if (activation != Activation::kGelu) return Math::ActivateRow(activation, row, length);
    int i = 0;
    for (; i + kLanes <= length; i += kLanes) Store(RoughGelu(Load(row + i)), row + i);
    for (; i < length; ++i) row[i] = RoughGelu(Math::Splat(row[i]))[0];
  }

  static void Multiply(const Product& product) {
    for (int column = 0; column < product.columns; column += kPanelWidth) {
      MultiplyPanel(product, column);
    }
    for (int row = 0; row < product.rows && product.activation != nullptr; ++row) {
      ActivateRow(*product.activation, product.out.data + row * product.out.stride,
                  product.columns);
    }
  }

 public:
  static constexpr Kernels Table() {
    return {Isa::kName, kPanelWidth, Isa::kTileRows, Isa::kSumsInHalves, &Quantize, &Multiply};
  }
};
// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace pith::model::cpu::int8
