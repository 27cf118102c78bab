// Products in 8-bit integers, compiled once for each instruction set.
//
// x86 multiplies unsigned bytes by signed ones, four pairs to each 32-bit lane. So an input is
// stored as its value plus 128, and each sum starts from an offset that cancels the excess.
//
// Without VNNI the products go to 16-bit halves of a lane, and widening each would cost as much as
// making it. The scales rule out overflow instead, whatever the input: see kMaxGroupNorm and
// kMaxValue. Every instruction set keeps to them, so all are equally accurate.
#pragma once

#include <cstdint>

#include "core/model/cpu/kernels.h"

namespace pith::model::cpu::int8 {

// The depth is padded with zeros to whole runs. A run is stored as 16 words, and byte b of word w
// holds its value 16 b + w. So the low halves of the words hold the run's first group of values,
// and the high halves its second.
inline constexpr int kRunDepth = 64;
inline constexpr int kRunWords = 16;
inline constexpr int kGroupDepth = 32;

// The Euclidean norm of a group, of inputs or of weights, before rounding adds up to 2.83 to it.
// By the Cauchy-Schwarz inequality, the product of two groups is then within 181^2 < 2^15.
inline constexpr float kMaxGroupNorm = 178;
// The magnitude of a value, and of the sum of the two weights in half a word, before rounding adds
// up to 1 to that. Times inputs of up to 255 they stay within 2^15, where vpmaddubsw saturates.
inline constexpr float kMaxValue = 127;

inline constexpr int kInputOffset = 128;

// Tiles of Kernels::tile_rows rows. Each run of each row has its own scale, so that an outlier
// coarsens only the values in its run.
struct Inputs {
  const std::uint32_t* words = nullptr;  // [tiles, runs, tile_rows, kRunWords]
  const float* scales = nullptr;         // [tiles, runs, tile_rows]
};

// Panels of Kernels::panel_width columns, the last padded with zeros. Each column has its own
// scale.
struct Weights {
  const std::uint32_t* words = nullptr;  // [panels, runs, kRunWords, panel_width]
  // [panels, runs, panel_width]. With Kernels::sums_in_halves, a word holds the offsets of the
  // run's two groups, modulo 2^16.
  const std::uint32_t* offsets = nullptr;
  const float* scales = nullptr;  // [panels, panel_width]
  const float* bias = nullptr;    // Likewise.
};

// out = activation(in * weights + bias + residual), of the shape [rows, columns].
struct Product {
  int rows = 0;
  int runs = 0;
  int columns = 0;
  Inputs in;
  Weights weights;
  Rows<float> out;
  // These may be null.
  Rows<const float> residual;  // May be `out` itself.
  const Activation* activation = nullptr;
};

// Each runs on the calling thread, and a row's result does not depend on the other rows.
struct Kernels {
  const char* name;
  int panel_width;
  int tile_rows;
  bool sums_in_halves;
  // Rounds one row into its place in a tile. A run that is not finite gets the scale NaN.
  void (*quantize)(const float* row, int depth, std::uint32_t* words, float* scales);
  void (*multiply)(const Product& product);
};

// Defined on x86-64, where only a processor that has their instructions may call their members.
extern const Kernels kAvx2Kernels;
extern const Kernels kAvx512Kernels;
extern const Kernels kAvxVnniKernels;
extern const Kernels kAvx512VnniKernels;

}  // namespace pith::model::cpu::int8
