// The steps that the forward passes have in common.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include <ATen/core/Tensor.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/embedding.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/segment_reduce.h>
#include <ATen/ops/silu.h>

#include "core/model/weights/weights.h"
#include "core/schedule/backend.h"

namespace pith::model {

inline at::Tensor Linear(const at::Tensor& x, const Affine& affine) {
  return at::linear(x, affine.weight, affine.bias);
}

// The part of a linear layer that gives outputs [from, to).
inline Affine SomeOutputs(const Affine& affine, std::int64_t from, std::int64_t to) {
  return {affine.weight.slice(0, from, to),
          affine.bias.defined() ? affine.bias.slice(0, from, to) : affine.bias};
}

inline at::Tensor Normalize(const Config& config, const at::Tensor& x, const Affine& affine) {
  return at::layer_norm(x, {x.size(-1)}, affine.weight, affine.bias, config.norm_epsilon);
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
  if (config.position_embeddings) {
    x.add_(at::embedding(weights.positions.slice(0, config.first_position), positions));
  }
  at::Tensor normal = Normalize(config, x, weights.embedding_norm);
  if (config.embedding != config.hidden) {
    normal = Linear(normal, weights.projection).to(x.scalar_type());  // Even under autocast.
  }
  // A pre-norm model's running sum is never normalised and can outgrow float16, so it is float32.
  return config.pre_norm && normal.scalar_type() == at::kHalf ? normal.to(at::kFloat) : normal;
}

inline at::Tensor Embed(const Config& config, const Weights& weights, const at::Tensor& ids,
                        const at::Tensor& type_ids, const at::Tensor& positions) {
  return EmbedWords(config, weights, LookUpWords(weights, ids), type_ids, positions);
}

// What a layer projects into queries, keys and values.
inline at::Tensor AttentionSource(const Config& config, const LayerWeights& layer,
                                  const at::Tensor& x) {
  if (!config.pre_norm) return x;
  const bool has_norm = layer.attention_norm.weight.defined();
  return (has_norm ? Normalize(config, x, layer.attention_norm) : x)
      .to(layer.qkv.weight.scalar_type());
}

inline at::Tensor FeedForward(const Config& config, const LayerWeights& layer,
                              const at::Tensor& x) {
  const at::Tensor wide = Linear(x, layer.up);
  if (!config.gated) return Linear(Activate(config.activation, wide), layer.down);
  const std::vector<at::Tensor> halves = wide.chunk(2, -1);
  return Linear(Activate(config.activation, halves[0].clone()).mul(halves[1]), layer.down);
}

// Everything in a layer after attention. It treats each token alone.
template <typename Dropout = std::identity>
at::Tensor FinishLayer(const Config& config, const LayerWeights& layer, const at::Tensor& input,
                       const at::Tensor& attended, const Dropout& dropout = {}) {
  const at::Tensor sum = input.add(dropout(Linear(attended, layer.attention_out)));
  if (config.pre_norm) {
    const at::Tensor x =
        Normalize(config, sum, layer.output_norm).to(layer.up.weight.scalar_type());
    return sum.add(dropout(FeedForward(config, layer, x)));
  }
  const at::Tensor x = Normalize(config, sum, layer.attention_norm);
  return Normalize(config, x.add(dropout(FeedForward(config, layer, x))), layer.output_norm);
}

// The convolution's input, [tokens, hidden * its width], from every token's embedding and
// DeviceBatch::neighbours. A position that the row lacks gives zeros, as one that is masked out
// does in transformers.
inline at::Tensor Neighbourhoods(const Config& config, const at::Tensor& embeddings,
                                 const at::Tensor& neighbours) {
  return at::cat({embeddings, embeddings.new_zeros({1, config.hidden})})
      .index_select(0, neighbours)
      .unflatten(0, {-1, config.convolution.width})
      .transpose(1, 2)
      .flatten(1);
}

// Adds the convolution of Neighbourhoods() to `x`, the first layer's output.
template <typename Dropout = std::identity>
at::Tensor AddConvolution(const Config& config, const Weights& weights, const at::Tensor& x,
                          const at::Tensor& neighbourhoods, const Dropout& dropout = {}) {
  const at::Tensor convolved = dropout(
      Linear(neighbourhoods, {weights.convolution.weight.flatten(1), weights.convolution.bias}));
  return Normalize(config, x.add(Activate(config.convolution.activation, convolved)),
                   weights.convolution_norm);
}

// What the head reads of each row, from the last layer's output. A mean is weighted by `keep`, if
// that is defined.
inline at::Tensor Pool(const Config& config, const Weights& weights, at::Tensor x,
                       const at::Tensor& row_starts, const at::Tensor& keep = {}) {
  if (config.pre_norm) x = Normalize(config, x, weights.final_norm);
  if (config.needs_first_tokens_only(config.layers - 1)) return x;
  if (!config.reads_mean()) return x.index_select(0, row_starts.slice(0, 0, -1));
  // Unlike index_add, it sums in one order on a GPU too.
  const auto mean = [&](const at::Tensor& values) {
    return at::segment_reduce(values, "mean", {}, {}, row_starts, /*axis=*/0, /*unsafe=*/true);
  };
  if (!keep.defined()) return mean(x);
  return mean(x.mul(keep.unsqueeze(1))).div(mean(keep.unsqueeze(1)));
}

// Logits from what Pool() gives.
template <typename Dropout = std::identity>
at::Tensor Classify(const Config& config, const Weights& weights, const at::Tensor& pooled,
                    const Dropout& dropout = {}) {
  const Activation activation = config.predicts_tokens
                                    ? config.token_head.activation.value_or(config.activation)
                                    : config.pooler_activation;
  at::Tensor x =
      Activate(activation, Linear(pooled.to(weights.pooler.weight.scalar_type()), weights.pooler));
  if (weights.head_norm.weight.defined()) x = Normalize(config, x, weights.head_norm);
  return Linear(dropout(x), weights.classifier);
}

}  // namespace pith::model
