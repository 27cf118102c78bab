#pragma once

#include "core/model/cpu/backward/kernels.h"
#include "core/model/cpu/linear.h"

namespace pith::model::cpu {

// From the gradient in the outputs of `linear` to that in its inputs. `product` gives the rows, and
// whether to add. Every thread of an OpenMP team must call it, and they share the work; it returns
// when all is done.
void ApplyTransposed(const GradientKernels& kernels, const PackedLinear& linear,
                     const TransposedProduct& product);

}  // namespace pith::model::cpu
