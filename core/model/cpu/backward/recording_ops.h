#pragma once

#include "core/model/cpu/backward/context.h"

namespace pith::model::cpu {

// The operations of passes/layer.h for one layer of the masked pass. They fill the layer's record.
// Every thread of an OpenMP team calls each method, in step.
class RecordingOps {
 public:
  static constexpr Steps kSteps = {Step::kPreNorm,     Step::kGate,       Step::kRotary,
                                   Step::kDistances,   Step::kScoreScale, Step::kCausal,
                                   Step::kGroupedKeys, Step::kRmsNorm,    Step::kHeadNorms};

  RecordingOps(const GradientContext& context, int index)
      : context_(context),
        workspace_(context.workspace),
        layer_(layer(index)),
        record_(workspace_.RecordOf(index)) {}

  const Layer& layer(int index) const { return context_.encoder.layers[index]; }
  TokenRows Normalize(const TokenRows& x, const NormWeights& norm) const {
    return NormalizeInto(workspace_.branch, x, norm);
  }
  TokenRows Attention(int index, const TokenRows& x) const;
  TokenRows HeadTokens(const TokenRows& x) const {
    return HeadTokensInto(workspace_.head_tokens, x);
  }
  TokenRows AddLinear(const TokenRows& x, const TokenRows& y, const PackedLinear& linear,
                      const NormWeights* norm) const;
  TokenRows Expand(const TokenRows& x, const Layer& layer) const;

 private:
  TokenRows NormalizeInto(Rows<float> to, const TokenRows& x, const NormWeights& norm) const;
  TokenRows HeadTokensInto(Rows<float> to, const TokenRows& x) const;

  const GradientContext& context_;
  const GradientWorkspace& workspace_;
  const Layer& layer_;
  const LayerRecord& record_;
};

}  // namespace pith::model::cpu
