#pragma once

#include <optional>

#include <ATen/core/Generator.h>
#include <ATen/core/Tensor.h>

#include "core/model/device/device.h"
#include "core/model/weights/weights.h"
#include "core/schedule/backend.h"

namespace pith::model {

// Draws from a generator of its own, which LibTorch's dropout cannot be given.
struct Dropout {
  double rate = 0;
  std::optional<at::Generator> generator;

  at::Tensor operator()(const at::Tensor& x) const;
};

// The packed forward pass in a differentiable form, with dropout. Only attention sees padding,
// among rows of similar length. Returns logits [rows, labels].
at::Tensor TrainingForward(const Config& config, const Weights& weights,
                           const schedule::Batch& batch, const Device& device,
                           const Dropout& dropout);

}  // namespace pith::model
