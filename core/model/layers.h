// The steps that the packed and the masked forward pass have in common.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/ops/embedding.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/silu.h>

#include "core/model/weights.h"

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

// The first layer's input. `positions` count from 0.
inline at::Tensor Embed(const Config& config, const Weights& weights, const at::Tensor& ids,
                        const at::Tensor& type_ids, const at::Tensor& positions) {
  at::Tensor x = at::embedding(weights.words, ids);
  if (weights.types.defined()) x.add_(at::embedding(weights.types, type_ids));
  x.add_(at::embedding(weights.positions.slice(0, config.first_position), positions));
  return Normalize(config, x, weights.embedding_norm);
}

// Everything in a layer after attention. It treats each token alone.
inline at::Tensor FinishLayer(const Config& config, const LayerWeights& layer,
                              const at::Tensor& input, const at::Tensor& attended) {
  const at::Tensor x =
      Normalize(config, Linear(attended, layer.attention_out).add_(input), layer.attention_norm);
  const at::Tensor wide = Activate(config.activation, Linear(x, layer.up));
  return Normalize(config, Linear(wide, layer.down).add_(x), layer.output_norm);
}

// Logits from the last layer's output for each row's first token.
inline at::Tensor Classify(const Config& config, const Weights& weights, const at::Tensor& first) {
  const at::Tensor pooled = Linear(first.to(weights.pooler.weight.scalar_type()), weights.pooler);
  return Linear(Activate(config.family->pooler_activation, pooled), weights.classifier);
}

}  // namespace pith::model
