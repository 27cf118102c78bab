#include "core/model/cpu/vector_kernels.h"

namespace pith::model::cpu {
namespace {

struct Avx2 {
  using Floats = float __attribute__((vector_size(32)));
  using Ints = unsigned __attribute__((vector_size(32)));
  static constexpr const char* kName = "AVX2";
  static constexpr int kTileRows =
      6;  // 12 sums, 2 weights and an input fill 15 of the 16 registers.
};

}  // namespace

constinit const Kernels kAvx2Kernels = VectorKernels<Avx2>::Table();

}  // namespace pith::model::cpu
