#include "core/model/cpu/backward/vector_kernels.h"

namespace pith::model::cpu {
namespace {

struct Avx512 {
  using Floats = float __attribute__((vector_size(64)));
  using Ints = unsigned __attribute__((vector_size(64)));
  static constexpr int kTileRows = 8;
};

}  // namespace

constinit const GradientKernels kAvx512GradientKernels = VectorGradientKernels<Avx512>::Table();

}  // namespace pith::model::cpu
