#pragma once

#include "core/model/cpu/backward/kernels.h"
#include "core/model/cpu/backward/workspace.h"
#include "core/model/cpu/encoder.h"
#include "core/schedule/gradient_backend.h"

namespace pith::model::cpu {

// What the steps of one batch's differentiable pass share.
struct GradientContext {
  const Encoder& encoder;
  const GradientKernels& kernels;
  const schedule::GradientBatch& batch;
  PositionTables tables;
  GradientWorkspace workspace;

  const Config& config() const { return encoder.config; }
  int tokens() const { return batch.rows.row_starts.back(); }
};

// A row for each token, or for each token that the head reads.
struct TokenRows {
  Rows<float> values;
  int rows = 0;

  float* operator[](int row) const { return From(values, row).data; }
};

}  // namespace pith::model::cpu
