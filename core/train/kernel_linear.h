#pragma once

#include <ATen/core/Tensor.h>

#include "core/model/cpu/kernels.h"
#include "core/model/weights/weights.h"

namespace pith::train {

// Linear() on Pith's own kernels, forward and under autograd, for `x` [tokens, inputs] in float32
// on the CPU. Sums are in another order than LibTorch's.
at::Tensor KernelLinear(const model::cpu::Kernels& kernels, const at::Tensor& x,
                        const model::Affine& affine);

}  // namespace pith::train
