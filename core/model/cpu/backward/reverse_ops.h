#pragma once

#include "core/model/cpu/backward/context.h"

namespace pith::model::cpu {

// The backward passes of RecordingOps, for one layer, whose record they use up. Each takes the
// gradient in its namesake's result, and returns that in its input. Every thread of an OpenMP team
// calls each method, in step.
class ReverseOps {
 public:
  ReverseOps(const GradientContext& context, int index)
      : context_(context),
        workspace_(context.workspace),
        layer_(context.encoder.layers[index]),
        record_(workspace_.RecordOf(index)) {}

  const Layer& layer() const { return layer_; }
  TokenRows Attention(int index, const TokenRows& d_attended) const;
  TokenRows HeadTokens(const TokenRows& d_heads) const;
  // Leaves the gradient in x in `d`, and returns that in y.
  TokenRows AddLinear(const TokenRows& d, const PackedLinear& linear,
                      const NormWeights* norm) const;
  TokenRows Expand(const TokenRows& d_wide) const;
  // Adds the gradient in a branch's input to `d`: back through `norm` first, unless that is null.
  void Join(const TokenRows& d, const TokenRows& d_branch, const NormWeights* norm) const;

 private:
  void Normalize(const TokenRows& d, int row, const NormWeights& norm) const;

  const GradientContext& context_;
  const GradientWorkspace& workspace_;
  const Layer& layer_;
  const LayerRecord& record_;
};

}  // namespace pith::model::cpu
