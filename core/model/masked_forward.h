#pragma once

#include <ATen/core/Tensor.h>

#include "core/model/weights.h"

namespace pith::model {

// Rows of equal length. Every tensor has the shape [rows, length].
struct MaskedRows {
  at::Tensor ids;
  at::Tensor type_ids;
  at::Tensor positions;  // From 0.
  at::Tensor keep;       // 1 on kept tokens, 0 on removed ones and on padding.
};

// The plain forward pass: every token is computed, and attention gives key j a weight in proportion
// to keep[j] * exp(score). Differentiable in the weights and in `keep`, even where that is 0. It is
// the definition that the packed pass is tested against. Returns logits [rows, labels].
at::Tensor MaskedForward(const Config& config, const Weights& weights, const MaskedRows& rows);

}  // namespace pith::model
