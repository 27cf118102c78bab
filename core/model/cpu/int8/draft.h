#pragma once

#include <vector>

#include "core/model/cpu/encoder.h"
#include "core/model/cpu/int8/kernels.h"

namespace pith::model::cpu::int8 {

// Those that this processor runs, the fastest first.
std::vector<const Kernels*> SupportedKernels();

// A copy of `exact` whose linear layers are in int8. Attention and the norms stay in float32.
Encoder MakeDraft(const Encoder& exact, const Kernels& kernels);

}  // namespace pith::model::cpu::int8
