// The vectorised loops that gradients need beyond those of the forward pass, compiled once for each
// instruction set. Here and in the rest of this folder, d_x is the objective's gradient in x.
#pragma once

#include <cstddef>

#include "core/model/cpu/kernels.h"

namespace pith::model::cpu {

// out = in * the transpose of a matrix that is packed for a Product, of the shape [rows, columns].
struct TransposedProduct {
  int rows = 0;
  int depth = 0;    // The packed matrix's columns.
  int columns = 0;  // Some of its rows.
  Rows<const float> in;
  // A row for each panel, from the first of those rows on.
  Rows<const float> panels;
  Rows<float> out;   // Each row is written up to a multiple of the panels' width.
  bool add = false;  // To what `out` holds.
};

// One query's attention over `length` keys. Each list has room up to a multiple of the panels'
// width, where `keep` and `d_weights` must be finite.
struct MaskedSoftmax {
  int length = 0;
  float scale = 1;
  const float* keep = nullptr;
  // Holds the scores at first, then exp(scale * score) over the sum of keep * exp(scale * score).
  float* shares = nullptr;
  float* weights = nullptr;  // keep * shares.
};

// Each runs on the calling thread, and a row's result does not depend on the other rows.
struct GradientKernels {
  int panel_width;
  void (*multiply_transposed)(const TransposedProduct& product);
  // `from` has the shape [rows, columns].
  void (*transpose)(Rows<const float> from, int rows, int columns, Rows<float> to);
  // Activates `values` in place, and writes the results' derivatives in them to `slopes`. Unless
  // `gates` is null, they multiply the results, and are replaced by the derivatives in them.
  void (*activate)(Activation activation, int length, float* values, float* slopes, float* gates);
  // Turns the gradient in a norm's output for `input` into that in `input`.
  void (*reverse_normalize)(const Norm& norm, const float* input, float* d_row);
  // False, with the scores left as they were, if every key is removed or scores minus infinity.
  bool (*softmax)(const MaskedSoftmax& row);
  // Turns the gradient in the weights into that in the scores. Adds that in each key's `keep` to
  // `d_keep`, and that in a factor on its weight to `d_attention`.
  void (*reverse_softmax)(const MaskedSoftmax& row, float* d_weights, float* d_keep,
                          float* d_attention);
};

// Those for the same instruction set as `kernels`, or null if there are none.
const GradientKernels* GradientKernelsFor(const Kernels& kernels);

// Defined on x86-64, where only a processor that has their instructions may call their members.
extern const GradientKernels kAvx2GradientKernels;
extern const GradientKernels kAvx512GradientKernels;

}  // namespace pith::model::cpu
