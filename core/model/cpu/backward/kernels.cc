#include "core/model/cpu/backward/kernels.h"

namespace pith::model::cpu {

const GradientKernels* GradientKernelsFor([[maybe_unused]] const Kernels& kernels) {
#ifdef __x86_64__
  if (&kernels == &kAvx512Kernels) return &kAvx512GradientKernels;
  if (&kernels == &kAvx2Kernels) return &kAvx2GradientKernels;
#endif
  return nullptr;
}

}  // namespace pith::model::cpu
