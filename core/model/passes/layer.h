// A transformer layer, written once over the operations that each backend supplies.
//
// An Ops runs one batch. Its Tensor has a row for each token, and it has:
//
//   kSteps                      the Steps that it supports
//   layer(index)                that layer's weights, in the backend's own form
//   Normalize(x, norm)          LayerNorm, or RMSNorm
//   Attention(index, x)         the projections to queries, keys and values, and attention within
//                               rows. If Config::needs_head_tokens_only(), for those queries alone
//   HeadTokens(x)               the token of each row that the head reads
//   AddLinear(x, y, w, norm)    x + w(y), then the norm unless it is null. May overwrite x
//   Expand(x, layer)            the feed-forward's first product, its activation and any gate
//   AddConvolution(x)           with Step::kConvolution: adds that of the embeddings, then a norm
#pragma once

#include "core/model/spec/config.h"

namespace pith::model {

template <typename Ops, typename Tensor>
Tensor RunLayer(const Config& config, const Ops& ops, int index, Tensor x) {
  const auto& layer = ops.layer(index);
  const bool pre_norm = config.pre_norm;

  const Tensor attended = ops.Attention(
      index, config.normalizes_attention_input(index) ? ops.Normalize(x, layer.attention_norm) : x);
  if (config.needs_head_tokens_only(index)) x = ops.HeadTokens(x);
  x = ops.AddLinear(x, attended, layer.attention_out, pre_norm ? nullptr : &layer.attention_norm);

  const Tensor wide = ops.Expand(pre_norm ? ops.Normalize(x, layer.output_norm) : x, layer);
  x = ops.AddLinear(x, wide, layer.down, pre_norm ? nullptr : &layer.output_norm);

  if constexpr (Ops::kSteps.Includes({Step::kConvolution})) {
    if (index == 0 && config.convolution.width > 0) x = ops.AddConvolution(x);
  }
  return x;
}

// From every token's embedding to the last layer's output.
template <typename Ops, typename Tensor>
Tensor RunLayers(const Config& config, const Ops& ops, Tensor x) {
  for (int index = 0; index < config.layers; ++index) x = RunLayer(config, ops, index, x);
  return x;
}

}  // namespace pith::model
