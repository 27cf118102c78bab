#pragma once

#include <memory>

#include "core/model/serve/cpu_backend.h"
#include "core/schedule/gradient_backend.h"

namespace pith::model {

// The differentiable pass of a model that runs on Pith's own kernels.
std::shared_ptr<const schedule::GradientBackend> MakeCpuGradientBackend(const CpuBackend& own);

}  // namespace pith::model
