#include "core/model/serve/packed_pass.h"

#include <algorithm>
#include <optional>
#include <utility>

#include <ATen/ops/empty.h>
#include <c10/core/InferenceMode.h>

#include "core/model/device/torch_support.h"
#include "core/model/gpu/fused.h"
#include "core/model/passes/layers.h"

namespace pith::model {

PackedPass::PackedPass(Config config, Weights weights, const Options& options)
    : config_(std::move(config)),
      weights_(std::move(weights)),
      options_(options),
      encoding_(config_, config_.max_tokens() - 1, TorchDevice(options.device)) {
  const at::Tensor table = DistanceTable(config_, weights_);
  for (const LayerWeights& layer : weights_.layers) {
    distances_.push_back(ProjectDistances(config_, layer, table));
  }
  Synchronize(options_.device);  // Other streams will read them, and the weights.
}

absl::StatusOr<explain::Logits> PackedPass::Forward(const schedule::Batch& batch) const {
  PITH_RETURN_IF_ERROR(CheckIndexes(config_, batch));
  const RowBounds bounds = BoundsFor(batch);
  return CatchTorchErrors([&]() -> absl::StatusOr<explain::Logits> {
    BindThread(options_.device);
    const c10::InferenceMode inference;
    return Download(Run(Upload(config_, batch, TorchDevice(options_.device), bounds.bins), bounds));
  });
}

RowBounds PackedPass::BoundsFor(const schedule::Batch& batch) const {
  RowBounds bounds{.longest = batch.length(batch.rows() - 1),
                   .farthest = std::ranges::max(batch.positions)};
  while (bounds.short_rows < batch.rows() &&
         batch.length(bounds.short_rows) <= cuda::ShortAttention::kMaxLength) {
    ++bounds.short_rows;
  }
  if (NeedsBins(bounds)) bounds.bins = BinsFor(batch, bounds.longest);
  return bounds;
}

int PackedPass::LongestGraphRow() const {
  // A graph's bins are as wide as its longest row could be, and every token pays for that width.
  constexpr int kWidestBin = 128;
  const int longest = config_.max_tokens();
  return NeedsBins({.longest = longest, .farthest = longest - 1}) ? std::min(longest, kWidestBin)
                                                                  : longest;
}

RowBounds PackedPass::BoundsFor(const PaddedSize& size) const {
  // Where short rows end varies, so a size that may have long ones takes them all as long.
  const bool all_short = size.longest <= cuda::ShortAttention::kMaxLength;
  RowBounds bounds{.longest = size.longest,
                   .farthest = config_.max_tokens() - 1,
                   .short_rows = all_short ? size.rows : 0};
  if (NeedsBins(bounds)) bounds.bins = BinsForAny(size.tokens, size.longest);
  return bounds;
}

bool PackedPass::NeedsBins(const RowBounds& bounds) const {
  if (options_.kernels != nullptr && bounds.longest <= cuda::ShortAttention::kMaxLength) {
    return false;
  }
  return !options_.flash_attention || config_.scores_distances() ||
         config_.hides_keys(bounds.farthest);
}

at::Tensor PackedPass::Run(const DeviceBatch& lists, const RowBounds& bounds) const {
  const std::int64_t hidden = config_.hidden;
  const at::Tensor distinct = Embed(config_, weights_, lists.ids, lists.type_ids, lists.positions);
  const at::Tensor first_tokens = lists.row_starts.slice(0, 0, -1);
  const BatchPositions positions(config_, encoding_, lists, bounds.farthest);
  std::optional<BinnedAttention> in_bins;
  if (bounds.bins.count > 0) {
    in_bins.emplace(config_, positions, lists, bounds.bins, weights_.words.scalar_type());
  }
  at::Tensor x = distinct.index_select(0, lists.tokens);

  for (int index = 0; index < config_.layers; ++index) {
    const LayerWeights& layer = weights_.layers[index];
    const at::Tensor input = x;
    // The queries, keys and values side by side, or the last two alone.
    const std::int64_t from = config_.needs_first_tokens_only(index) ? hidden : 0;
    at::Tensor stacked = Linear(AttentionSource(config_, layer, index == 0 ? distinct : x),
                                SomeOutputs(layer.qkv, from, 3 * hidden));
    if (index == 0) stacked = stacked.index_select(0, lists.tokens);
    const at::Tensor rotated = positions.Rotate(index, stacked.slice(1, 0, -hidden));
    at::Tensor query = rotated.slice(1, 0, -hidden);
    if (config_.needs_first_tokens_only(index)) {
      x = x.index_select(0, first_tokens);
      query = positions.Rotate(
          index, Linear(AttentionSource(config_, layer, x), SomeOutputs(layer.qkv, 0, hidden)),
          first_tokens);
    }

    const auto by_head = [&](const at::Tensor& t) { return t.unflatten(1, {config_.heads, -1}); };
    const AttentionInput heads{.query = by_head(query),
                               .key = by_head(rotated.slice(1, -hidden)),
                               .value = by_head(stacked.slice(1, -hidden))};
    const bool flash_suffices =
        options_.flash_attention && !config_.scores_distances() && !positions.HasWindow(index);
    const at::Tensor attended = in_bins && !flash_suffices
                                    ? (*in_bins)(index, heads,
                                                 {positions.Reachable(distances_[index].keys),
                                                  positions.Reachable(distances_[index].queries)})
                                    : AttendUnpadded(heads, lists.row_starts, bounds);

    x = options_.kernels != nullptr
            ? FinishLayerFused(*options_.kernels, config_, layer, x, attended.flatten(1))
            : FinishLayer(config_, layer, x, attended.flatten(1));
    if (index == 0 && config_.convolution.width > 0) {
      x = AddConvolution(config_, weights_, x, Neighbourhoods(config_, input, lists.neighbours));
    }
  }
  return Classify(config_, weights_, Pool(config_, weights_, x, lists.row_starts));
}

at::Tensor PackedPass::AttendUnpadded(const AttentionInput& input, const at::Tensor& row_starts,
                                      const RowBounds& bounds) const {
  const int short_rows = options_.kernels != nullptr ? bounds.short_rows : 0;
  at::Tensor output =
      short_rows == row_starts.numel() - 1
          ? at::empty(input.query.sizes(), input.query.options())
          : FlashAttention(input, row_starts, bounds.longest, config_.score_scale(), short_rows);
  if (short_rows > 0) {
    AttendShortRows(*options_.kernels, input, row_starts, short_rows,
                    std::min(bounds.longest, cuda::ShortAttention::kMaxLength), output);
  }
  return output;
}

}  // namespace pith::model
