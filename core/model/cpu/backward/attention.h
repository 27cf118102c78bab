// Attention that weighs each key by its `keep`, as passes/masked_ops.h defines it, and its backward
// pass. Neither holds more than a block of scores, so the backward pass computes them again. Every
// thread of an OpenMP team must call each.
#pragma once

#include "core/model/cpu/backward/context.h"

namespace pith::model::cpu {

// From the projections in the layer's record to what each query attends to.
void AttendMasked(const GradientContext& context, int layer, Rows<float> attended);

// Replaces those projections with their gradients, and adds to the workspace's gradients in `keep`
// and in attention.
void ReverseAttendMasked(const GradientContext& context, int layer, Rows<float> d_attended);

}  // namespace pith::model::cpu
