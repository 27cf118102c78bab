#include "core/model/cpu/backward/recording_ops.h"

#include <algorithm>

#include "core/model/cpu/backward/attention.h"

namespace pith::model::cpu {

TokenRows RecordingOps::NormalizeInto(Rows<float> to, const TokenRows& x,
                                      const NormWeights& norm) const {
  const Norm job = norm.In(context_.config());
  const TokenRows recorded{record_.InputOf(norm, layer_), x.rows};
  const TokenRows normalized{to, x.rows};
#pragma omp for
  for (int row = 0; row < x.rows; ++row) {
    std::copy_n(x[row], job.width, recorded[row]);
    if (x.values.data != to.data) std::copy_n(x[row], job.width, normalized[row]);
    context_.encoder.kernels->normalize(job, normalized[row]);
  }
  return normalized;
}

TokenRows RecordingOps::HeadTokensInto(Rows<float> to, const TokenRows& x) const {
  const schedule::Batch& batch = context_.batch.rows;
  const TokenRows heads{to, batch.rows()};
#pragma omp for
  for (int row = 0; row < heads.rows; ++row) {
    std::copy_n(x[batch.head_token(row)], context_.config().hidden, heads[row]);
  }
  return heads;
}

TokenRows RecordingOps::Attention(int index, const TokenRows& x) const {
  const TokenRows asking =
      context_.config().needs_head_tokens_only(index) ? HeadTokensInto(workspace_.attended, x) : x;
  layer_.query.Apply({.rows = asking.rows, .in = Const(asking.values), .out = record_.query});
  layer_.key_and_value.Apply({.rows = x.rows, .in = Const(x.values), .out = record_.key_and_value});
  AttendMasked(context_, index, workspace_.attended);
  return {workspace_.attended, asking.rows};
}

TokenRows RecordingOps::AddLinear(const TokenRows& x, const TokenRows& y,
                                  const PackedLinear& linear, const NormWeights* norm) const {
  linear.Apply(
      {.rows = x.rows, .in = Const(y.values), .out = x.values, .residual = Const(x.values)});
  return norm != nullptr ? NormalizeInto(x.values, x, *norm) : x;
}

TokenRows RecordingOps::Expand(const TokenRows& x, const Layer& layer) const {
  const Config& config = context_.config();
  const TokenRows wide{workspace_.wide, x.rows};
  layer.up.Apply({.rows = x.rows, .in = Const(x.values), .out = wide.values});
  if (layer.gate) {
    layer.gate->Apply({.rows = x.rows, .in = Const(x.values), .out = record_.gate_slopes});
  }
#pragma omp for
  for (int row = 0; row < x.rows; ++row) {
    context_.kernels.activate(config.activation, config.intermediate, wide[row],
                              From(record_.up_slopes, row).data,
                              layer.gate ? From(record_.gate_slopes, row).data : nullptr);
  }
  return wide;
}

}  // namespace pith::model::cpu
