#include "core/model/passes/attention.h"

#include <limits>
#include <tuple>
#include <vector>

#include <ATen/ops/_flash_attention_forward.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/scaled_dot_product_attention.h>
#include <ATen/ops/zeros.h>

namespace pith::model {
namespace {

// Wider bins take their queries in blocks, so that the bias's memory grows with a row's length and
// not with its square.
constexpr int kQueryBlock = 512;

}  // namespace

at::Tensor FlashAttention(const AttentionInput& input, const at::Tensor& row_starts, int longest,
                          double scale, int first_row) {
  const bool one_query = input.OneQueryPerRow(row_starts.numel() - 1);
  // The kernel takes each start as an offset into the whole tensor, so the first need not be 0.
  const at::Tensor key_starts = row_starts.slice(0, first_row);
  const at::Tensor query_starts =
      one_query ? at::arange(first_row, row_starts.numel(), row_starts.options()) : key_starts;
  return std::get<0>(at::_flash_attention_forward(
      input.query, input.key, input.value, query_starts, key_starts, one_query ? 1 : longest,
      longest, /*dropout_p=*/0, /*is_causal=*/false, /*return_debug_mask=*/false, scale));
}

BinnedAttention::BinnedAttention(const Config& config, const BatchPositions& positions,
                                 const DeviceBatch& lists, const BinShape& bins,
                                 c10::ScalarType type)
    : config_(config),
      positions_(positions),
      lists_(lists),
      bins_(bins),
      type_(type),
      slot_positions_(positions.Of(lists.slot_tokens.view({bins.count, bins.width}))) {
  if (bins.width <= kQueryBlock) pairs_ = Pairs(0);
}

PairTerms BinnedAttention::Pairs(int first) const {
  const auto block = [&](const at::Tensor& slots) {
    return slots.defined() ? slots.slice(1, first, first + kQueryBlock) : slots;
  };
  // Padding sees padding, so no query is left without a key.
  const at::Tensor rows = lists_.slot_rows.view({bins_.count, bins_.width});
  const at::Tensor apart = block(rows).unsqueeze(2).ne(rows.unsqueeze(1)).unsqueeze(1);
  const at::Tensor mask = at::zeros(apart.sizes(), rows.options().dtype(type_))
                              .masked_fill_(apart, -std::numeric_limits<double>::infinity());
  return positions_.Pairs(block(slot_positions_), slot_positions_, mask);
}

at::Tensor BinnedAttention::operator()(int layer, const AttentionInput& input,
                                       const DistanceVectors& distances) const {
  // To [bins, heads, slots, width].
  const auto into_bins = [&](const at::Tensor& x, const at::Tensor& sources) {
    return x.index_select(0, sources).unflatten(0, {bins_.count, bins_.width}).transpose(1, 2);
  };
  // A row's lone query fills all of its slots, and is read from that of its own token.
  const bool one_query = input.OneQueryPerRow(lists_.row_starts.numel() - 1);
  const at::Tensor query =
      into_bins(input.query, one_query ? lists_.slot_rows.clamp_min(0) : lists_.slot_tokens);
  const at::Tensor key = into_bins(input.key, lists_.slot_tokens);
  const at::Tensor value = into_bins(input.value, lists_.slot_tokens);

  std::vector<at::Tensor> blocks;
  for (int first = 0; first < bins_.width; first += kQueryBlock) {
    const at::Tensor queries = query.slice(2, first, first + kQueryBlock);
    const at::Tensor bias =
        positions_.ScoreBias(layer, pairs_ ? *pairs_ : Pairs(first), distances, queries, key);
    blocks.push_back(at::scaled_dot_product_attention(queries, key, value, bias, /*dropout_p=*/0,
                                                      /*is_causal=*/false, config_.score_scale())
                         .transpose(1, 2));
  }
  const at::Tensor& slots = lists_.token_slots;
  return (blocks.size() == 1 ? blocks.front() : at::cat(blocks, 1))
      .flatten(0, 1)
      .index_select(0, one_query ? slots.index_select(0, lists_.head_tokens) : slots);
}

}  // namespace pith::model
