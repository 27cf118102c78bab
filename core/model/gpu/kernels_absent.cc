#include "core/model/gpu/kernels.h"

namespace pith::cuda {

const Kernels* CompiledKernels() { return nullptr; }

}  // namespace pith::cuda
