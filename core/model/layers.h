// The steps that the forward passes have in common.
#pragma once

#include <functional>

#include <ATen/core/Tensor.h>
#include <ATen/ops/embedding.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/silu.h>

#include "core/model/weights.h"
#include "core/schedule/backend.h"

namespace pith::model {

inline at::Tensor Linear(const at::Tensor& x, const Affine& affine) {
  return at::linear(x, affine.weight, affine.bias);
}

inline at::Tensor Normalize(const Config& config, const at::Tensor& x, const Affine& affine) {
  return at::layer_norm(x, {config.hidden}, affine.weight, affine.bias, config.norm_epsilon);
}

// Overwrites `x`, which autograd allows for a linear layer's output.
inline at::Tensor Activate(Activation activation, at::Tensor x) {
  switch (activation) {
    case Activation::kGelu:
      return at::gelu_(x);
    case Activation::kGeluTanh:
      return at::gelu_(x, "tanh");
    case Activation::kRelu:
      return x.relu_();
    case Activation::kSilu:
      return at::silu_(x);
    case Activation::kTanh:
      return x.tanh_();
  }
  return x;
}

inline at::Tensor LookUpWords(const Weights& weights, const at::Tensor& ids) {
  // A sparse gradient spares training a zeroed copy of the whole table at every step.
  return at::embedding(weights.words, ids.clamp_min(0), /*padding_idx=*/-1,
                       /*scale_grad_by_freq=*/false, /*sparse=*/true)
      .masked_fill_(ids.eq(schedule::Batch::kZeroVector).unsqueeze(-1), 0);
}

// The first layer's input, from the word embeddings `x`, which it overwrites. `positions` count
// from 0.
inline at::Tensor EmbedWords(const Config& config, const Weights& weights, const at::Tensor& x,
                             const at::Tensor& type_ids, const at::Tensor& positions) {
  if (weights.types.defined()) x.add_(at::embedding(weights.types, type_ids));
  x.add_(at::embedding(weights.positions.slice(0, config.first_position), positions));
  return Normalize(config, x, weights.embedding_norm);
}

inline at::Tensor Embed(const Config& config, const Weights& weights, const at::Tensor& ids,
                        const at::Tensor& type_ids, const at::Tensor& positions) {
  return EmbedWords(config, weights, LookUpWords(weights, ids), type_ids, positions);
}

// Everything in a layer after attention. It treats each token alone.
template <typename Dropout = std::identity>
at::Tensor FinishLayer(const Config& config, const LayerWeights& layer, const at::Tensor& input,
                       const at::Tensor& attended, const Dropout& dropout = {}) {
  const at::Tensor x = Normalize(config, input.add(dropout(Linear(attended, layer.attention_out))),
                                 layer.attention_norm);
  const at::Tensor wide = Activate(config.activation, Linear(x, layer.up));
  return Normalize(config, x.add(dropout(Linear(wide, layer.down))), layer.output_norm);
}

// Logits from the last layer's output for each row's first token.
template <typename Dropout = std::identity>
at::Tensor Classify(const Config& config, const Weights& weights, const at::Tensor& first,
                    const Dropout& dropout = {}) {
  const at::Tensor pooled = Linear(first.to(weights.pooler.weight.scalar_type()), weights.pooler);
  if (config.predicts_tokens) {
    const Activation activation = config.family->token_head.activation.value_or(config.activation);
    return Linear(Normalize(config, Activate(activation, pooled), weights.head_norm),
                  weights.classifier);
  }
  return Linear(dropout(Activate(config.family->pooler_activation, pooled)), weights.classifier);
}

}  // namespace pith::model
