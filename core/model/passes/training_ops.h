#pragma once

#include <memory>

#include "core/model/cpu/kernels.h"
#include "core/model/passes/torch_ops.h"

namespace pith::model {

// The packed pass in a differentiable form, with dropout. Only attention sees padding, among rows
// of similar length. With `kernels`, which are for float32 on the CPU, the layers' products run on
// those.
std::unique_ptr<TorchOps> MakeTrainingOps(const Config& config, const Weights& weights,
                                          const schedule::Batch& batch, c10::Device device,
                                          const Dropout& dropout,
                                          const cpu::Kernels* kernels = nullptr);

}  // namespace pith::model
