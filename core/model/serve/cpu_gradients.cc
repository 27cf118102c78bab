#include "core/model/serve/cpu_gradients.h"

#include "core/model/serve/gradient_backend.h"

namespace pith::model {

std::shared_ptr<const schedule::GradientBackend> MakeCpuGradientBackend(const CpuBackend& own) {
  return MakeGradientBackend(own.model->encoder.config, own.unpack, {});
}

}  // namespace pith::model
