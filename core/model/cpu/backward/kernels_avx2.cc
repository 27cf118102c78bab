#include "core/model/cpu/backward/vector_kernels.h"

namespace pith::model::cpu {
namespace {

struct Avx2 {
  using Floats = float __attribute__((vector_size(32)));
  using Ints = unsigned __attribute__((vector_size(32)));
  static constexpr int kTileRows = 6;
};

}  // namespace

constinit const GradientKernels kAvx2GradientKernels = VectorGradientKernels<Avx2>::Table();

}  // namespace pith::model::cpu
