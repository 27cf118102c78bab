#include "core/model/passes/packed_ops.h"

#include <utility>
#include <vector>

#include <ATen/ops/cat.h>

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
  AllocatePrefixes(config_, lists_, weights_.words.options());
  if (bounds.bins.count > 0) {
    in_bins_.emplace(config_, positions_, lists_, bounds.bins, weights_.words.scalar_type());
  }
}

at::Tensor PackedOps::Attention(int index, const at::Tensor& x) const {
  const int queries = config_.query_width();
  const int keys = config_.key_width();
  const Affine& qkv = layer(index).qkv;
  const bool one_query = config_.needs_head_tokens_only(index);
  // The queries, keys and values side by side, or the last two alone. A first layer that reads the
  // embeddings projects each distinct token once.
  const Affine wanted = SomeOutputs(qkv, one_query ? queries : 0, queries + 2 * keys);
  const at::Tensor stacked = index == 0 && !config_.normalizes_attention_input(0)
                                 ? Linear(distinct_, wanted).index_select(0, lists_.tokens)
                                 : Linear(x, wanted);
  const at::Tensor oriented = Orient(index, stacked.slice(1, 0, -keys), one_query ? 0 : queries);
  const at::Tensor query = one_query
                               ? Orient(index, Linear(HeadTokens(x), SomeOutputs(qkv, 0, queries)),
                                        queries, lists_.head_tokens)
                               : oriented.slice(1, 0, queries);
  const at::Tensor key = oriented.slice(1, -keys);
  const at::Tensor value = stacked.slice(1, -keys);
  FillPrefixes(index, key, value);

  const auto by_head = [&](const at::Tensor& t) { return t.unflatten(1, {config_.heads, -1}); };
  AttentionInput input{by_head(query), by_head(ForEveryHead(key)), by_head(ForEveryHead(value))};
  if (!lists_.prefixes.empty()) {
    std::vector<at::Tensor> of_layer = lists_.prefixes;
    for (at::Tensor& prefix : of_layer) prefix = prefix[index];
    const at::Tensor past = ForEveryHead(at::cat(of_layer));
    input.past_key = by_head(past.slice(1, 0, queries));
    input.past_value = by_head(past.slice(1, queries));
  }
  if (!in_bins_ || (bounds_.flash && !positions_.HasWindow(index))) {
    return AttendUnpadded(input).flatten(1);
  }
  const DistanceVectors reachable{positions_.Reachable(distances_[index].keys),
                                  positions_.Reachable(distances_[index].queries)};
  return (*in_bins_)(index, input, reachable).flatten(1);
}

void PackedOps::FillPrefixes(int index, const at::Tensor& keys, const at::Tensor& values) const {
  for (const auto& [prefix, first] : lists_.fills) {
    const std::vector<at::Tensor> halves = KeysAndValues(*prefix)[index].chunk(2, 1);
    halves[0].copy_(keys.narrow(0, first, prefix->tokens));
    halves[1].copy_(values.narrow(0, first, prefix->tokens));
  }
}

at::Tensor PackedOps::AttendUnpadded(const AttentionInput& input) const {
  return FlashAttention(input, lists_.row_starts, bounds_.longest, config_.score_scale());
}

}  // namespace pith::model
