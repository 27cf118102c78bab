#include "core/model/serve/packed_pass.h"

#include <algorithm>
#include <utility>

#include <c10/core/InferenceMode.h>

#include "core/model/device/torch_support.h"
#include "core/model/gpu/fused_ops.h"

namespace pith::model {

using cuda::ShortAttention;

PackedPass::PackedPass(Config config, Weights weights, const Options& options)
    : model_(std::move(config), std::move(weights), options.device), options_(options) {}

absl::StatusOr<explain::Logits> PackedPass::Forward(const schedule::Batch& batch) const {
  PITH_RETURN_IF_ERROR(CheckIndexes(config(), batch));
  const RowBounds bounds = BoundsFor(batch);
  return CatchTorchErrors([&]() -> absl::StatusOr<explain::Logits> {
    BindThread(device());
    const c10::InferenceMode inference;
    return Download(
        MakeOps(Upload(config(), batch, TorchDevice(device()), bounds.bins), bounds)->Logits());
  });
}

int PackedPass::LongestGraphRow() const {
  // A graph's bins are as wide as its longest row could be, and every token pays for that width.
  constexpr int kWidestBin = 128;
  const int longest = config().max_tokens();
  return NeedsBins(longest, longest - 1) ? std::min(longest, kWidestBin) : longest;
}

RowBounds PackedPass::BoundsFor(const schedule::Batch& batch) const {
  RowBounds bounds{.longest = batch.length(batch.rows() - 1),
                   .farthest = std::ranges::max(batch.positions),
                   .flash = options_.flash_attention};
  while (bounds.short_rows < batch.rows() &&
         batch.length(bounds.short_rows) <= ShortAttention::kMaxLength) {
    ++bounds.short_rows;
  }
  if (NeedsBins(bounds.longest, bounds.farthest)) bounds.bins = BinsFor(batch, bounds.longest);
  return bounds;
}

RowBounds PackedPass::BoundsFor(const PaddedSize& size) const {
  // Where short rows end varies, so a size that may have long ones takes them all as long.
  RowBounds bounds{.longest = size.longest,
                   .farthest = config().max_tokens() - 1,
                   .short_rows = size.longest <= ShortAttention::kMaxLength ? size.rows : 0,
                   .flash = options_.flash_attention};
  if (NeedsBins(size.longest, bounds.farthest)) bounds.bins = BinsForAny(size.tokens, size.longest);
  return bounds;
}

bool PackedPass::NeedsBins(int longest, int farthest) const {
  if (options_.kernels != nullptr && longest <= ShortAttention::kMaxLength) return false;
  return !options_.flash_attention || config().hides_keys(farthest);
}

std::unique_ptr<TorchOps> PackedPass::MakeOps(DeviceBatch lists, const RowBounds& bounds) const {
  if (options_.kernels == nullptr)
    return std::make_unique<PackedOps>(model_, std::move(lists), bounds);
  return std::make_unique<FusedOps>(model_, std::move(lists), bounds, *options_.kernels);
}

}  // namespace pith::model
