#include "core/model/cpu/vector_kernels.h"

namespace pith::model::cpu {
namespace {

struct Avx512 {
  using Floats = float __attribute__((vector_size(64)));
  using Ints = unsigned __attribute__((vector_size(64)));
  static constexpr const char* kName = "AVX-512";
  static constexpr int kTileRows = 8;  // More would run out of registers for the rows' addresses.
};

}  // namespace

constinit const Kernels kAvx512Kernels = VectorKernels<Avx512>::Table();

}  // namespace pith::model::cpu
