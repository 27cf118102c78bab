#pragma once

#include <functional>
#include <memory>

#include "core/model/device/device.h"
#include "core/model/weights/weights.h"
#include "core/schedule/gradient_backend.h"

namespace pith::model {

// Differentiates the masked pass, in float32: gradients are too small for float16.
//
// Serving keeps its weights packed or in float16, so this needs a copy of its own. It calls
// `weights` for one at its first batch, so that a model that is never differentiated pays nothing.
std::shared_ptr<const schedule::GradientBackend> MakeGradientBackend(
    const Config& config, std::function<Weights()> weights, const Device& device);

}  // namespace pith::model
