#include "core/model/masked_forward.h"

#include <cmath>
#include <limits>

#include "core/model/layers.h"

namespace pith::model {
namespace {

at::Tensor MaskedAttention(const Config& config, const at::Tensor& qkv, const at::Tensor& keep) {
  const int width = config.hidden / config.heads;
  // [3, rows, heads, length, width]
  const at::Tensor parts = qkv.unflatten(2, {3, config.heads, width}).permute({2, 0, 3, 1, 4});
  const at::Tensor scores = parts[0].matmul(parts[1].transpose(2, 3)).div(std::sqrt(width));
  const at::Tensor key_keep = keep.unsqueeze(1).unsqueeze(1);
  // Shift by the highest kept score: a removed key may score far higher, and push every kept
  // weight to zero. Its own exponent is capped so that zero times it is still zero.
  constexpr double kMaxExponent = 60;
  const at::Tensor highest =
      scores.detach()
          .masked_fill(key_keep.eq(0), -std::numeric_limits<double>::infinity())
          .amax(3, true);
  const at::Tensor shares = scores.sub(highest).clamp_max(kMaxExponent).exp().mul(key_keep);
  return shares.div(shares.sum(3, true)).matmul(parts[2]).transpose(1, 2).flatten(2);
}

}  // namespace

at::Tensor MaskedForward(const Config& config, const Weights& weights, const MaskedRows& rows) {
  at::Tensor x = Embed(config, weights, rows.ids, rows.type_ids, rows.positions);
  for (const LayerWeights& layer : weights.layers) {
    x = FinishLayer(config, layer, x, MaskedAttention(config, Linear(x, layer.qkv), rows.keep));
  }
  return Classify(config, weights, x.select(1, 0));
}

}  // namespace pith::model
