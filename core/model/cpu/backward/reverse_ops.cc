#include "core/model/cpu/backward/reverse_ops.h"

#include <algorithm>
#include <functional>

#include "core/model/cpu/backward/attention.h"
#include "core/model/cpu/backward/linear.h"

namespace pith::model::cpu {
namespace {

void AddTo(float* to, const float* terms, int length) {
  std::transform(to, to + length, terms, to, std::plus());
}

void MultiplyBy(float* to, const float* factors, int length) {
  std::transform(to, to + length, factors, to, std::multiplies());
}

}  // namespace

void ReverseOps::Normalize(const TokenRows& d, int row, const NormWeights& norm) const {
  context_.kernels.reverse_normalize(norm.In(context_.config()),
                                     From(record_.InputOf(norm, layer_), row).data, d[row]);
}

TokenRows ReverseOps::Attention(int index, const TokenRows& d_attended) const {
  ReverseAttendMasked(context_, index, d_attended.values);
  const TokenRows d_x{workspace_.branch, context_.tokens()};
  ApplyTransposed(context_.kernels, layer_.key_and_value,
                  {.rows = d_x.rows, .in = Const(record_.key_and_value), .out = d_x.values});
  if (!context_.config().needs_head_tokens_only(index)) {
    ApplyTransposed(context_.kernels, layer_.query,
                    {.rows = d_x.rows, .in = Const(record_.query), .out = d_x.values, .add = true});
    return d_x;
  }
  const TokenRows d_heads{workspace_.attended, d_attended.rows};
  ApplyTransposed(context_.kernels, layer_.query,
                  {.rows = d_heads.rows, .in = Const(record_.query), .out = d_heads.values});
#pragma omp for
  for (int row = 0; row < d_heads.rows; ++row) {
    AddTo(d_x[context_.batch.rows.head_token(row)], d_heads[row], context_.config().hidden);
  }
  return d_x;
}

TokenRows ReverseOps::HeadTokens(const TokenRows& d_heads) const {
  const schedule::Batch& batch = context_.batch.rows;
  const int hidden = context_.config().hidden;
  const TokenRows d_x{workspace_.x, context_.tokens()};
#pragma omp for
  for (int row = 0; row < d_heads.rows; ++row) {
    for (int token = batch.row_starts[row]; token < batch.row_starts[row + 1]; ++token) {
      std::fill_n(d_x[token], hidden, 0.0F);
    }
    std::copy_n(d_heads[row], hidden, d_x[batch.head_token(row)]);
  }
  return d_x;
}

TokenRows ReverseOps::AddLinear(const TokenRows& d, const PackedLinear& linear,
                                const NormWeights* norm) const {
  if (norm != nullptr) {
#pragma omp for
    for (int row = 0; row < d.rows; ++row) Normalize(d, row, *norm);
  }
  const TokenRows d_y{&linear == &layer_.down ? workspace_.wide : workspace_.attended, d.rows};
  ApplyTransposed(context_.kernels, linear,
                  {.rows = d.rows, .in = Const(d.values), .out = d_y.values});
  return d_y;
}

TokenRows ReverseOps::Expand(const TokenRows& d_wide) const {
  const int width = context_.config().intermediate;
#pragma omp for
  for (int row = 0; row < d_wide.rows; ++row) {
    MultiplyBy(From(record_.up_slopes, row).data, d_wide[row], width);
    if (layer_.gate) MultiplyBy(From(record_.gate_slopes, row).data, d_wide[row], width);
  }
  const TokenRows d_x{workspace_.branch, d_wide.rows};
  ApplyTransposed(context_.kernels, layer_.up,
                  {.rows = d_x.rows, .in = Const(record_.up_slopes), .out = d_x.values});
  if (layer_.gate) {
    ApplyTransposed(
        context_.kernels, *layer_.gate,
        {.rows = d_x.rows, .in = Const(record_.gate_slopes), .out = d_x.values, .add = true});
  }
  return d_x;
}

void ReverseOps::Join(const TokenRows& d, const TokenRows& d_branch,
                      const NormWeights* norm) const {
#pragma omp for
  for (int row = 0; row < d.rows; ++row) {
    if (norm != nullptr) Normalize(d_branch, row, *norm);
    AddTo(d[row], d_branch[row], context_.config().hidden);
  }
}

}  // namespace pith::model::cpu
