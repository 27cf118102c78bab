#pragma once

#include <memory>

#include "core/model/passes/torch_ops.h"

namespace pith::model {

// One entry for each token of a batch that shares none.
struct MaskedTokens {
  at::Tensor words;  // The word embeddings, [tokens, hidden].
  at::Tensor keep;   // 1 on kept tokens and 0 on removed ones.
  at::Tensor units;  // Tokens of a row with the same number are kept or removed together.
  // A factor on the weight that each token has in attention or a mean, after those weights have
  // been scaled to sum to 1. If undefined, 1.
  at::Tensor attention;
};

// The plain forward pass: removed tokens are computed too, and attention gives key j a weight in
// proportion to keep[j] * exp(score). Differentiable in `words` and in `keep`, even where that is
// 0. A mean and a convolution weigh each token by `keep` too. It is the definition that the packed
// pass is tested against. It must outlive the backward pass, which gives the weights no gradient.
std::unique_ptr<TorchOps> MakeMaskedOps(const Config& config, const Weights& weights,
                                        const schedule::Batch& batch, const DeviceBatch& lists,
                                        const MaskedTokens& tokens);

}  // namespace pith::model
