#include "core/model/packed_pass.h"

#include <algorithm>
#include <utility>

#include <ATen/ops/empty.h>
#include <c10/core/InferenceMode.h>

#include "core/model/fused.h"
#include "core/model/layers.h"
#include "core/model/torch_support.h"

namespace pith::model {

PackedPass::PackedPass(Config config, Weights weights, const Options& options)
    : config_(std::move(config)),
      weights_(std::move(weights)),
      options_(options),
      distances_(config_.layers) {
  if (!config_.scores_distances()) return;
  BindThread(options_.device);
  const at::Tensor table = DistanceTable(config_, weights_);
  for (int index = 0; index < config_.layers; ++index) {
    distances_[index] = ProjectDistances(config_, weights_.layers[index], table);
  }
  Synchronize(options_.device);  // Other streams will read them.
}

absl::StatusOr<explain::Logits> PackedPass::Forward(const schedule::Batch& batch) const {
  PITH_RETURN_IF_ERROR(CheckIndexes(config_, batch));
  RowOutline rows{.longest = batch.length(batch.rows() - 1), .batch = &batch};
  while (rows.short_rows < batch.rows() &&
         batch.length(rows.short_rows) <= cuda::ShortAttention::kMaxLength) {
    ++rows.short_rows;
  }
  return CatchTorchErrors([&]() -> absl::StatusOr<explain::Logits> {
    BindThread(options_.device);
    const c10::InferenceMode inference;
    return Download(Run(Upload(batch, options_.device), rows), options_.device);
  });
}

at::Tensor PackedPass::Run(const DeviceBatch& lists, const RowOutline& rows) const {
  const std::int64_t hidden = config_.hidden;
  const auto by_head = [&](const at::Tensor& x) { return x.unflatten(1, {config_.heads, -1}); };
  const at::Tensor distinct = Embed(config_, weights_, lists.ids, lists.type_ids, lists.positions);
  const at::Tensor first_tokens = lists.row_starts.slice(0, 0, -1);
  const schedule::Batch unknown;
  const schedule::Batch& batch = rows.batch != nullptr ? *rows.batch : unknown;
  const Placement placement(config_, batch, distinct.device());
  at::Tensor x = distinct.index_select(0, lists.tokens);
  const at::Tensor neighbourhoods = placement.Neighbourhoods(x);

  for (int index = 0; index < config_.layers; ++index) {
    const LayerWeights& layer = weights_.layers[index];
    const bool first_only = config_.needs_first_tokens_only(index);
    // Columns [from, to) of the stacked projections, for every token.
    const auto project = [&](std::int64_t from, std::int64_t to) {
      const at::Tensor part = Linear(AttentionSource(config_, layer, index == 0 ? distinct : x),
                                     SomeOutputs(layer.qkv, from, to));
      return index == 0 ? part.index_select(0, lists.tokens) : part;
    };
    at::Tensor query;
    at::Tensor key_and_value;
    at::Tensor query_positions = placement.positions();
    if (first_only) {
      key_and_value = project(hidden, 3 * hidden);
      x = x.index_select(0, first_tokens);
      query = Linear(AttentionSource(config_, layer, x), SomeOutputs(layer.qkv, 0, hidden));
      if (query_positions.defined())
        query_positions = query_positions.index_select(0, first_tokens);
    } else {
      const at::Tensor qkv = project(0, 3 * hidden);
      query = qkv.slice(1, 0, hidden);
      key_and_value = qkv.slice(1, hidden);
    }
    const AttentionInput input{
        .query = by_head(placement.Rotate(index, query, query_positions)),
        .key = by_head(
            placement.Rotate(index, key_and_value.slice(1, 0, hidden), placement.positions())),
        .value = by_head(key_and_value.slice(1, hidden))};
    const DistanceVectors distances{placement.Reachable(distances_[index].keys),
                                    placement.Reachable(distances_[index].queries)};
    const at::Tensor attended =
        config_.has_plain_layers()
            ? Attend(input, lists.row_starts, rows)
            : PlacedAttention(input, batch,
                              {config_, placement, index, distances, query_positions});
    x = options_.kernels != nullptr
            ? FinishLayerFused(*options_.kernels, config_, layer, x, attended.flatten(1))
            : FinishLayer(config_, layer, x, attended.flatten(1));
    if (index == 0 && neighbourhoods.defined()) {
      x = AddConvolution(config_, weights_, x, neighbourhoods);
    }
  }
  return Classify(config_, weights_, Pool(config_, weights_, x, lists.row_starts));
}

at::Tensor PackedPass::Attend(const AttentionInput& input, const at::Tensor& row_starts,
                              const RowOutline& rows) const {
  const int short_rows = options_.kernels != nullptr ? rows.short_rows : 0;
  at::Tensor output;
  if (short_rows == row_starts.numel() - 1) {
    output = at::empty(input.query.sizes(), input.query.options());
  } else if (options_.flash_attention) {
    output = FlashAttention(input, row_starts, rows.longest, short_rows);
  } else {
    output = GroupedAttention(input, *rows.batch, short_rows);
  }
  if (short_rows > 0) {
    AttendShortRows(*options_.kernels, input, row_starts, short_rows,
                    std::min(rows.longest, cuda::ShortAttention::kMaxLength), output);
  }
  return output;
}

}  // namespace pith::model
