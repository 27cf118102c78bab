#include "core/model/passes/packed_ops.h"

#include <utility>

#include "core/model/device/torch_support.h"

namespace pith::model {

PackedModel::PackedModel(Config model_config, Weights model_weights, const Device& device)
    : config(std::move(model_config)),
      weights(std::move(model_weights)),
      encoding(config, config.max_tokens() - 1, TorchDevice(device)) {
  const at::Tensor table = DistanceTable(config, weights);
  for (const LayerWeights& layer : weights.layers) {
    distances.push_back(ProjectDistances(config, layer, table));
  }
  Synchronize(device);
}

PackedOps::PackedOps(const PackedModel& model, DeviceBatch lists, const RowBounds& bounds)
    : TorchOps(model.config, model.weights, std::move(lists), model.encoding, bounds.farthest),
      bounds_(bounds),
      distances_(model.distances),
      distinct_(Embed(config_, weights_, LookUpWords(weights_, lists_.ids), lists_)) {
  embeddings_ = distinct_.index_select(0, lists_.tokens);
  if (bounds.bins.count > 0) {
    in_bins_.emplace(config_, positions_, lists_, bounds.bins, weights_.words.scalar_type());
  }
}

at::Tensor PackedOps::Attention(int index, const at::Tensor& x) const {
  const std::int64_t hidden = config_.hidden;
  const Affine& qkv = layer(index).qkv;
  const bool one_query = config_.needs_head_tokens_only(index);
  // The queries, keys and values side by side, or the last two alone. The first layer projects each
  // distinct token once.
  const Affine wanted = SomeOutputs(qkv, one_query ? hidden : 0, 3 * hidden);
  const at::Tensor stacked =
      index == 0 ? Linear(distinct_, wanted).index_select(0, lists_.tokens) : Linear(x, wanted);
  const at::Tensor rotated = positions_.Rotate(index, stacked.slice(1, 0, -hidden));
  const at::Tensor query =
      one_query ? positions_.Rotate(index, Linear(HeadTokens(x), SomeOutputs(qkv, 0, hidden)),
                                    lists_.head_tokens)
                : rotated.slice(1, 0, hidden);

  const auto by_head = [&](const at::Tensor& t) { return t.unflatten(1, {config_.heads, -1}); };
  const AttentionInput input{by_head(query), by_head(rotated.slice(1, -hidden)),
                             by_head(stacked.slice(1, -hidden))};
  if (!in_bins_ || (bounds_.flash && !positions_.HasWindow(index))) {
    return AttendUnpadded(input).flatten(1);
  }
  const DistanceVectors reachable{positions_.Reachable(distances_[index].keys),
                                  positions_.Reachable(distances_[index].queries)};
  return (*in_bins_)(index, input, reachable).flatten(1);
}

at::Tensor PackedOps::AttendUnpadded(const AttentionInput& input) const {
  return FlashAttention(input, lists_.row_starts, bounds_.longest, config_.score_scale());
}

}  // namespace pith::model
