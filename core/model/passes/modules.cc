#include "core/model/passes/modules.h"

#include <ATen/ops/embedding.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/rms_norm.h>
#include <ATen/ops/segment_reduce.h>
#include <ATen/ops/silu.h>

#include "core/model/passes/next_token.h"

namespace pith::model {

at::Tensor Dropout::operator()(const at::Tensor& x) const {
  if (rate == 0) return x;
  return x.mul(at::empty_like(x).bernoulli_(1 - rate, generator).div_(1 - rate));
}

at::Tensor Linear(const at::Tensor& x, const Affine& affine) {
  // Only autocast makes bfloat16, and it casts the weight instead.
  const bool cast = x.scalar_type() != at::kBFloat16;
  return at::linear(cast ? x.to(affine.weight.scalar_type()) : x, affine.weight, affine.bias);
}

Affine SomeOutputs(const Affine& affine, std::int64_t from, std::int64_t to) {
  return {affine.weight.slice(0, from, to),
          affine.bias.defined() ? affine.bias.slice(0, from, to) : affine.bias};
}

at::Tensor ApplyNorm(const Config& config, const at::Tensor& x, const Affine& affine) {
  if (config.rms_norm) {
    return at::rms_norm(x.to(affine.weight.scalar_type()), {x.size(-1)}, affine.weight,
                        config.norm_epsilon);
  }
  return at::layer_norm(x, {x.size(-1)}, affine.weight, affine.bias, config.norm_epsilon);
}

at::Tensor Activate(Activation activation, at::Tensor x) {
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

at::Tensor LookUpWords(const Weights& weights, const at::Tensor& ids) {
  // A sparse gradient spares training a zeroed copy of the whole table at every step.
  return at::embedding(weights.words, ids.clamp_min(0), /*padding_idx=*/-1,
                       /*scale_grad_by_freq=*/false, /*sparse=*/true)
      .masked_fill_(ids.eq(schedule::Batch::kZeroVector).unsqueeze(-1), 0);
}

at::Tensor Embed(const Config& config, const Weights& weights, const at::Tensor& words,
                 const DeviceBatch& lists) {
  if (weights.types.defined()) words.add_(at::embedding(weights.types, lists.type_ids));
  if (config.position_embeddings) {
    words.add_(at::embedding(weights.positions.slice(0, config.first_position), lists.positions));
  }
  at::Tensor x = config.embedding_norm ? ApplyNorm(config, words, weights.embedding_norm) : words;
  if (config.embedding != config.hidden) {
    x = Linear(x, weights.projection).to(words.scalar_type());  // Even under autocast.
  }
  // A pre-norm model's running sum is never normalised and can outgrow float16, so it is float32.
  return config.pre_norm && x.scalar_type() == at::kHalf ? x.to(at::kFloat) : x;
}

at::Tensor Classify(const Config& config, const Weights& weights, at::Tensor x,
                    const DeviceBatch& lists, const MeanWeights& mean_weights,
                    const Dropout& dropout) {
  // Unlike index_add, it sums in one order on a GPU too.
  const auto mean = [&](const at::Tensor& values) {
    return at::segment_reduce(values, "mean", {}, {}, lists.row_starts, /*axis=*/0,
                              /*unsafe=*/true);
  };
  if (config.predicts_next) x = x.index_select(0, lists.read_tokens);
  if (config.pre_norm) x = ApplyNorm(config, x, weights.final_norm);
  if (config.predicts_next) return ScoreTargets(weights.classifier.weight, x, lists);
  if (config.reads_mean()) {
    const auto& [keep, gain] = mean_weights;
    x = keep.defined() ? mean(x.mul(gain.unsqueeze(1))).div(mean(keep.unsqueeze(1))) : mean(x);
  } else if (config.outputs_every_token()) {
    x = x.index_select(0, lists.head_tokens);
  }

  const Activation activation = config.predicts_tokens
                                    ? config.token_head.activation.value_or(config.activation)
                                    : config.pooler_activation;
  if (weights.pooler.weight.defined()) x = Activate(activation, Linear(x, weights.pooler));
  if (weights.head_norm.weight.defined()) x = ApplyNorm(config, x, weights.head_norm);
  return Linear(dropout(x), weights.classifier);
}

}  // namespace pith::model
