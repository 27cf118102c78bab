#include "core/model/cpu/backward/pass.h"

#include <algorithm>

#include "core/model/cpu/backward/recording_ops.h"
#include "core/model/cpu/backward/reverse_ops.h"
#include "core/model/cpu/backward/scores.h"
#include "core/model/cpu/ops.h"
#include "core/model/passes/layer.h"

namespace pith::model::cpu {
namespace {

static_assert(RecordingOps::kSteps.Includes(Ops::kSteps),
              "Every model that the kernels serve must be differentiable on them.");

// RunLayer() backwards: from the gradient in the layer's output to that in its input.
TokenRows ReverseLayer(const Config& config, const ReverseOps& ops, int index, TokenRows d) {
  const Layer& layer = ops.layer();
  const bool pre_norm = config.pre_norm;

  const TokenRows d_wide = ops.AddLinear(d, layer.down, pre_norm ? nullptr : &layer.output_norm);
  ops.Join(d, ops.Expand(d_wide), pre_norm ? &layer.output_norm : nullptr);

  const TokenRows d_attended =
      ops.AddLinear(d, layer.attention_out, pre_norm ? nullptr : &layer.attention_norm);
  if (config.needs_head_tokens_only(index)) d = ops.HeadTokens(d);
  ops.Join(d, ops.Attention(index, d_attended),
           config.normalizes_attention_input(index) ? &layer.attention_norm : nullptr);
  return d;
}

// Every thread of a team must call it.
void CopyRows(Rows<const float> from, int width, const TokenRows& to) {
#pragma omp for
  for (int row = 0; row < to.rows; ++row) std::copy_n(From(from, row).data, width, to[row]);
}

std::vector<float> SumOverHeads(Rows<float> by_head, int heads, int tokens) {
  std::vector<float> sums(tokens);
  for (int head = 0; head < heads; ++head) {
    for (int token = 0; token < tokens; ++token) sums[token] += From(by_head, head).data[token];
  }
  return sums;
}

}  // namespace

GradientPass::GradientPass(const Encoder& encoder, const GradientKernels& kernels,
                           const schedule::GradientBatch& batch, const PositionTables& tables,
                           const WorkspaceShape& shape, Buffer& memory)
    : context_{encoder, kernels, batch, tables,
               GradientWorkspace::In(memory, encoder.config, shape)},
      threads_(shape.threads) {}

void GradientPass::Forward(const float* embeddings, float* output) const {
  const Config& config = context_.config();
  const GradientWorkspace& workspace = context_.workspace;
  const int hidden = config.hidden;
#pragma omp parallel num_threads(threads_)
  {
    TokenRows x{workspace.x, context_.tokens()};
    CopyRows({embeddings, hidden}, hidden, x);
    for (int index = 0; index < config.layers; ++index) {
      if (workspace.RunsTwice(index)) {
        CopyRows(Const(x.values), hidden, {workspace.inputs[index], x.rows});
      }
      x = RunLayer(config, RecordingOps(context_, index), index, x);
    }
    CopyRows(Const(x.values), hidden, {{output, hidden}, x.rows});
  }
}

GradientPass::Gradients GradientPass::Backward(const float* d_output, float* d_embeddings) const {
  const Config& config = context_.config();
  const GradientWorkspace& workspace = context_.workspace;
  const int hidden = config.hidden;
  const int tokens = context_.tokens();
  ZeroRows(workspace.d_keep, config.heads, tokens);
  ZeroRows(workspace.d_attention, config.heads, tokens);
#pragma omp parallel num_threads(threads_)
  {
    TokenRows d = config.needs_head_tokens_only(config.layers - 1)
                      ? TokenRows{workspace.head_tokens, context_.batch.rows.rows()}
                      : TokenRows{workspace.x, tokens};
    CopyRows({d_output, hidden}, hidden, d);
    for (int index = config.layers - 1; index >= 0; --index) {
      if (workspace.RunsTwice(index)) {
        RunLayer(config, RecordingOps(context_, index), index,
                 TokenRows{workspace.inputs[index], tokens});
      }
      d = ReverseLayer(config, ReverseOps(context_, index), index, d);
    }
    CopyRows(Const(d.values), hidden, {{d_embeddings, hidden}, tokens});
  }
  return {SumOverHeads(workspace.d_keep, config.heads, tokens),
          SumOverHeads(workspace.d_attention, config.heads, tokens)};
}

}  // namespace pith::model::cpu
