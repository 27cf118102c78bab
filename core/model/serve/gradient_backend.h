#pragma once

#include <functional>
#include <memory>

#include "core/model/device/device.h"
#include "core/model/weights/weights.h"
#include "core/schedule/gradient_backend.h"

namespace pith::model {

// Differentiates the masked pass with LibTorch's autograd, in float32: gradients are too small for
// float16.
//
// It calls `weights` at its first batch, and shares those that are float32 and copies the rest. So
// a model that is never differentiated pays nothing.
std::shared_ptr<const schedule::GradientBackend> MakeGradientBackend(
    const Config& config, std::function<Weights()> weights, const Device& device);

}  // namespace pith::model
