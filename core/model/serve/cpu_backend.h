#pragma once

#include <functional>
#include <memory>

#include "core/model/cpu/int8/kernels.h"
#include "core/model/cpu/kernels.h"
#include "core/model/serve/cpu_model.h"
#include "core/model/weights/weights.h"
#include "core/schedule/backend.h"

namespace pith::model {

struct CpuBackend {
  std::shared_ptr<const schedule::Backend> backend;
  // Gives the weights back, as a second copy of the layers' matrices.
  std::function<Weights()> unpack;
  std::shared_ptr<const CpuModel> model;
};

// The packed pass on Pith's own kernels. It frees each matrix of `weights`, which are float32, once
// it has packed it. cpu::Ops must have the model's steps. Throws what LibTorch throws.
CpuBackend MakeCpuBackend(const Config& config, Weights weights, const cpu::Kernels& kernels);

// The same pass with the layers' matrices in int8. It shares every other large tensor with `exact`.
std::shared_ptr<const schedule::Backend> MakeDraftBackend(const CpuModel& exact,
                                                          const cpu::int8::Kernels& kernels);

}  // namespace pith::model
