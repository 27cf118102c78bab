#pragma once

#include "core/model/cpu/encoder.h"
#include "core/model/weights/weights.h"

namespace pith::model {

// A model as Pith's CPU kernels hold it, shared by the passes that run on them.
struct CpuModel {
  cpu::Encoder encoder;
  Weights weights;  // Without the matrices that `encoder` holds.
};

}  // namespace pith::model
