#pragma once

#include <cstddef>
#include <memory>

#include "core/model/cpu/backward/kernels.h"
#include "core/model/cpu/backward/workspace.h"
#include "core/model/serve/cpu_backend.h"
#include "core/schedule/gradient_backend.h"

namespace pith::model {

struct CpuGradientOptions {
  // If null, those that go with the model's own, which must then be Pith's.
  const cpu::GradientKernels* kernels = nullptr;
  int threads = 0;  // For the layers. If 0, as many as LibTorch uses.
  // A batch runs in groups of rows whose workspace fits in this, and that much is kept between
  // batches. A row that needs more runs alone, and gives its memory back.
  std::size_t kept_bytes = std::size_t{128} << 20;
  std::size_t max_record_bytes = cpu::WorkspaceShape().max_record_bytes;
};

// The differentiable pass of a model that runs on Pith's own kernels. It reads the weights that the
// forward pass has packed, and its memory is linear in the tokens. A row's results do not depend on
// the other rows of its batch.
std::shared_ptr<const schedule::GradientBackend> MakeCpuGradientBackend(
    const CpuBackend& own, const CpuGradientOptions& options = {});

}  // namespace pith::model
