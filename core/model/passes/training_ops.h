#pragma once

#include <functional>
#include <memory>

#include "core/model/passes/torch_ops.h"

namespace pith::model {

using LinearFunction = std::function<at::Tensor(const at::Tensor& x, const Affine& affine)>;

// The packed pass in a differentiable form, with dropout. Only attention sees padding, among rows
// of similar length. `linear` computes the layers' products.
std::unique_ptr<TorchOps> MakeTrainingOps(const Config& config, const Weights& weights,
                                          const schedule::Batch& batch, c10::Device device,
                                          const Dropout& dropout, LinearFunction linear = Linear);

}  // namespace pith::model
