#pragma once

#include <functional>
#include <memory>

#include "core/model/device/device.h"
#include "core/model/weights/weights.h"
#include "core/schedule/gradient_backend.h"

namespace pith::model {

// Differentiates the masked pass with LibTorch's autograd, in float32, since gradients are too
// small for float16, or in float64 as a reference.
//
// It calls `weights` at its first batch, and shares those that are of `type` and copies the rest.
// So a model that is never differentiated pays nothing.
std::shared_ptr<const schedule::GradientBackend> MakeGradientBackend(
    const Config& config, std::function<Weights()> weights, const Device& device,
    at::ScalarType type = at::kFloat);

}  // namespace pith::model
