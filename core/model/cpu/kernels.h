// The vectorised loops of the CPU's forward pass, compiled once for each instruction set.
#pragma once

#include <cstddef>

#include "core/model/spec/activation.h"

namespace pith::model::cpu {

// Row r starts at data + r * stride.
template <typename Float>
struct Rows {
  Float* data = nullptr;
  std::ptrdiff_t stride = 0;
};

// out = activation(in * weights + bias + residual), of the shape [rows, columns].
struct Product {
  int rows = 0;
  int depth = 0;
  int columns = 0;
  Rows<const float> in;
  // Panels of Kernels::panel_width columns, each [depth, panel_width], the last padded with zeros.
  const float* weights = nullptr;
  Rows<float> out;
  // The rest may be null.
  const float* bias = nullptr;
  Rows<const float> residual;  // May be `out` itself.
  const Activation* activation = nullptr;
};

struct Norm {
  int width = 0;
  const float* weight = nullptr;
  const float* bias = nullptr;
  float epsilon = 0;
  bool subtracts_mean = true;  // Or else it is RMSNorm.
};

// Each runs on the calling thread, and a row's result does not depend on the other rows.
struct Kernels {
  const char* name;
  int panel_width;
  int tile_rows;  // A product is fastest on a multiple of these.
  void (*multiply)(const Product& product);
  // The norm of one row, in place.
  void (*normalize)(const Norm& norm, float* row);
  // Softmax of `scale` times one row, in place. The row has room up to a multiple of panel_width.
  void (*softmax)(float* row, int length, float scale);
};

// The fastest that this processor runs, or null if there are none for it.
const Kernels* BestKernels();

// Defined on x86-64, where only a processor that has their instructions may call their members.
extern const Kernels kAvx2Kernels;
extern const Kernels kAvx512Kernels;

}  // namespace pith::model::cpu
