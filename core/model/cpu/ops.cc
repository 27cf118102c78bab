#include "core/model/cpu/ops.h"

#include <algorithm>
#include <functional>

namespace pith::model::cpu {

Ops::Ops(const Encoder& encoder, const schedule::Batch& batch, const float* distinct,
         const PositionTables& tables, int threads, Workspace& workspace)
    : encoder_(encoder),
      config_(encoder.config),
      batch_(batch),
      distinct_{distinct, config_.hidden},
      attention_(encoder, batch, tables, threads, workspace.attention),
      tokens_(static_cast<int>(batch.tokens.size())),
      scratch_(&workspace.quantized) {
  const int hidden = config_.hidden;
  x_ = workspace.x.ReserveRows(tokens_, hidden);
  heads_ = workspace.heads.ReserveRows(batch.rows(), hidden);
  normalized_ = workspace.normalized.ReserveRows(config_.pre_norm ? tokens_ : 0, hidden);
  query_ = workspace.query.ReserveRows(tokens_, config_.query_width());
  key_and_value_ = workspace.key_and_value.ReserveRows(tokens_, 2 * config_.key_width());
  // Attention borrows it, for the distinct tokens' projections and for the head's tokens.
  const int most_rows = std::max(tokens_, static_cast<int>(batch.ids.size()));
  wide_ = workspace.wide.ReserveRows(
      most_rows, std::max((config_.gated ? 2 : 1) * config_.intermediate, 2 * hidden));
  for (const Layer& layer : encoder.layers) {
    for (const PackedLinear* linear :
         {&layer.query, &layer.key_and_value, &layer.attention_out, &layer.up, &layer.down}) {
      linear->Reserve(most_rows, *scratch_);
    }
    if (layer.gate) layer.gate->Reserve(most_rows, *scratch_);
  }
}

template <typename Source>
void Ops::Gather(Rows<const float> from, int width, const Tensor& to, Source source) {
#pragma omp for
  for (int row = 0; row < to.rows; ++row) {
    std::copy_n(From(from, source(row)).data, width, From(to.values, row).data);
  }
}

Ops::Tensor Ops::Embeddings() const {
  const Tensor x{x_, tokens_};
  Gather(distinct_, config_.hidden, x, [&](int token) { return batch_.tokens[token]; });
  return x;
}

void Ops::CopyOut(const Tensor& x, float* output) const {
  Gather(Const(x.values), config_.hidden, {{output, config_.hidden}, x.rows}, std::identity());
}

Ops::Tensor Ops::HeadTokensInto(Rows<float> to, const Tensor& x) const {
  const Tensor heads{to, batch_.rows()};
  Gather(Const(x.values), config_.hidden, heads, [&](int row) { return batch_.head_token(row); });
  return heads;
}

Ops::Tensor Ops::NormalizeInto(Rows<float> to, const Tensor& x, const NormWeights& norm) const {
  const Norm job = norm.In(config_);
#pragma omp for
  for (int row = 0; row < x.rows; ++row) {
    float* const values = From(to, row).data;
    if (x.values.data != to.data) std::copy_n(From(x.values, row).data, job.width, values);
    encoder_.kernels->normalize(job, values);
  }
  return {to, x.rows};
}

Ops::Tensor Ops::Normalize(const Tensor& x, const NormWeights& norm) const {
  return NormalizeInto(normalized_, x, norm);
}

Ops::Tensor Ops::Attention(int index, const Tensor& x) const {
  // A first layer that reads the embeddings projects each distinct token once.
  const auto project = [&](const PackedLinear& linear, Rows<float> to, int width) {
    if (index > 0 || config_.normalizes_attention_input(0)) {
      return linear.Apply({.rows = tokens_, .in = Const(x.values), .out = to}, scratch_);
    }
    linear.Apply({.rows = static_cast<int>(batch_.ids.size()), .in = distinct_, .out = wide_},
                 scratch_);
    Gather(Const(wide_), width, {to, tokens_}, [&](int token) { return batch_.tokens[token]; });
  };
  const bool one_query = config_.needs_head_tokens_only(index);
  project(layer(index).key_and_value, key_and_value_, 2 * config_.key_width());
  if (one_query) {
    const Tensor heads = HeadTokensInto(wide_, x);
    layer(index).query.Apply({.rows = heads.rows, .in = Const(heads.values), .out = query_},
                             scratch_);
  } else {
    project(layer(index).query, query_, config_.query_width());
  }
  attention_.Run(index, query_, key_and_value_, one_query);
  return {query_, one_query ? batch_.rows() : tokens_};
}

Ops::Tensor Ops::AddLinear(const Tensor& x, const Tensor& y, const PackedLinear& linear,
                           const NormWeights* norm) const {
  linear.Apply(
      {.rows = x.rows, .in = Const(y.values), .out = x.values, .residual = Const(x.values)},
      scratch_);
  return norm != nullptr ? NormalizeInto(x.values, x, *norm) : x;
}

Ops::Tensor Ops::Expand(const Tensor& x, const Layer& layer) const {
  const Rows<const float> in = Const(x.values);
  layer.up.Apply({.rows = x.rows, .in = in, .out = wide_, .activation = &config_.activation},
                 scratch_);
  if (layer.gate) {
    const int width = config_.intermediate;
    layer.gate->Apply({.rows = x.rows, .in = in, .out = From(wide_, 0, width)}, scratch_);
#pragma omp for
    for (int row = 0; row < x.rows; ++row) {
      float* const values = From(wide_, row).data;
#pragma omp simd
      for (int i = 0; i < width; ++i) values[i] *= values[width + i];
    }
  }
  return {wide_, x.rows};
}

}  // namespace pith::model::cpu
