#pragma once

#include "core/model/cpu/attention.h"
#include "core/model/cpu/encoder.h"

namespace pith::model::cpu {

// The operations of passes/layer.h on Pith's kernels, for one batch. Every thread of an OpenMP team
// calls each method, in step. A result lies in the workspace, until the same method is next called.
class Ops {
 public:
  static constexpr Steps kSteps = {Step::kPreNorm,     Step::kGate,       Step::kRotary,
                                   Step::kDistances,   Step::kScoreScale, Step::kCausal,
                                   Step::kGroupedKeys, Step::kRmsNorm,    Step::kHeadNorms};

  struct Tensor {
    Rows<float> values;
    int rows = 0;
  };

  struct Workspace {
    Buffer x, heads, normalized, query, key_and_value, wide;
    QuantizedInputs quantized;
    RowAttention::Workspace attention;
  };

  // `distinct` has the embedding of each distinct token. Allocates all that the pass needs, since
  // nothing may be thrown inside a team.
  Ops(const Encoder& encoder, const schedule::Batch& batch, const float* distinct,
      const PositionTables& tables, int threads, Workspace& workspace);

  // Every token's embedding.
  Tensor Embeddings() const;
  void CopyOut(const Tensor& x, float* output) const;

  const Layer& layer(int index) const { return encoder_.layers[index]; }
  Tensor Normalize(const Tensor& x, const NormWeights& norm) const;
  Tensor Attention(int index, const Tensor& x) const;
  Tensor HeadTokens(const Tensor& x) const { return HeadTokensInto(heads_, x); }
  Tensor AddLinear(const Tensor& x, const Tensor& y, const PackedLinear& linear,
                   const NormWeights* norm) const;
  Tensor Expand(const Tensor& x, const Layer& layer) const;

 private:
  // Row r of `to` becomes the first `width` values of row `source(r)` of `from`.
  template <typename Source>
  static void Gather(Rows<const float> from, int width, const Tensor& to, Source source);
  Tensor HeadTokensInto(Rows<float> to, const Tensor& x) const;
  Tensor NormalizeInto(Rows<float> to, const Tensor& x, const NormWeights& norm) const;

  const Encoder& encoder_;
  const Config& config_;
  const schedule::Batch& batch_;
  const Rows<const float> distinct_;
  const RowAttention attention_;
  const int tokens_;
  QuantizedInputs* const scratch_;
  Rows<float> x_, heads_, normalized_, query_, key_and_value_, wide_;
};

}  // namespace pith::model::cpu
