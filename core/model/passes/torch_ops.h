#pragma once

#include <ATen/core/Tensor.h>

#include "core/model/passes/modules.h"
#include "core/model/passes/positions.h"

namespace pith::model {

// The operations of layer.h on LibTorch, for one batch. The passes that derive from it differ in
// how they embed and attend. The config and the weights must outlive it. Its methods queue work on
// the current stream without waiting, and throw what LibTorch throws.
class TorchOps {
 public:
  static constexpr Steps kSteps = {
      Step::kPreNorm,     Step::kGate,   Step::kRotary,      Step::kDistances, Step::kScoreScale,
      Step::kConvolution, Step::kCausal, Step::kGroupedKeys, Step::kRmsNorm,   Step::kHeadNorms};

  TorchOps(const TorchOps&) = delete;
  TorchOps& operator=(const TorchOps&) = delete;
  virtual ~TorchOps() = default;

  // Runs the whole model, and returns [rows, labels].
  at::Tensor Logits() const;

  const at::Tensor& embeddings() const { return embeddings_; }
  const LayerWeights& layer(int index) const { return weights_.layers[index]; }
  at::Tensor Normalize(const at::Tensor& x, const Affine& norm) const {
    return ApplyNorm(config_, x, norm);
  }
  at::Tensor HeadTokens(const at::Tensor& x) const { return x.index_select(0, lists_.head_tokens); }
  virtual at::Tensor Attention(int index, const at::Tensor& x) const = 0;
  virtual at::Tensor AddLinear(const at::Tensor& x, const at::Tensor& y, const Affine& linear,
                               const Affine* norm) const;
  virtual at::Tensor Expand(const at::Tensor& x, const LayerWeights& layer) const;
  at::Tensor AddConvolution(const at::Tensor& x) const;

 protected:
  // No position in `lists` is above `farthest`.
  TorchOps(const Config& config, const Weights& weights, DeviceBatch lists,
           const PositionEncoding& encoding, int farthest, Dropout dropout = {});

  // One of a layer's large products.
  virtual at::Tensor Apply(const at::Tensor& x, const Affine& linear) const {
    return Linear(x, linear);
  }
  // Any norm of each head, and then the rotation, of projections that lie side by side: the
  // queries, the keys, or both. `tokens` is as in BatchPositions::Rotate().
  at::Tensor Orient(int index, const at::Tensor& x, int query_columns,
                    const at::Tensor& tokens = {}) const;
  // From keys, values or both, [tokens, key heads * width], to a copy for each head of queries.
  at::Tensor ForEveryHead(const at::Tensor& x) const;
  // Every token's oriented queries and keys and its values, [tokens, 3 * heads * width].
  at::Tensor Project(int index, const at::Tensor& x) const;

  const Config& config_;
  const Weights& weights_;
  const DeviceBatch lists_;
  const BatchPositions positions_;
  const Dropout dropout_;

  // The derived class sets these, with a row for each token.
  at::Tensor embeddings_;
  at::Tensor keep_;  // A token's weight in a mean or a convolution. If undefined, 1.
  at::Tensor gain_;  // With keep_: what takes its place in the mean's numerator.
};

}  // namespace pith::model
