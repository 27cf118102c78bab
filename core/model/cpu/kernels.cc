#include "core/model/cpu/kernels.h"

namespace pith::model::cpu {

const Kernels* BestKernels() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return &kAvx512Kernels;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return &kAvx2Kernels;
#endif
  return nullptr;
}

}  // namespace pith::model::cpu
