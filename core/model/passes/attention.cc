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
    : config_(config), positions_(positions), lists_(lists), bins_(bins), type_(type) {
  if (bins.width <= kQueryBlock) pairs_ = Pairs(0);
}

PairTerms BinnedAttention::Pairs(int first) const {
  const auto by_bin = [&](const at::Tensor& slots) {
    return slots.view({bins_.count, bins_.width});
  };
  const auto block = [&](const at::Tensor& slots) {
    return by_bin(slots).slice(1, first, first + kQueryBlock);
  };
  const auto hiding = [&](const at::Tensor& hidden) {
    return at::zeros(hidden.sizes(), hidden.options().dtype(type_))
        .masked_fill_(hidden, -std::numeric_limits<double>::infinity())
        .unsqueeze(1);
  };
  // Padding sees padding, so no query is left without a key.
  const at::Tensor& rows = lists_.slot_rows;
  PairTerms pairs =
      positions_.Pairs(block(lists_.slot_tokens), by_bin(lists_.slot_tokens),
                       hiding(block(rows).unsqueeze(2).ne(by_bin(rows).unsqueeze(1))));
  if (bins_.past > 0) {
    const at::Tensor unseen =
        block(lists_.slot_pasts).unsqueeze(2).le(at::arange(bins_.past, rows.options()));
    pairs.mask = at::cat({hiding(unseen), pairs.mask}, 3);
  }
  return pairs;
}

at::Tensor BinnedAttention::operator()(int layer, const AttentionInput& input,
                                       const DistanceVectors& distances) const {
  // To [bins, heads, slots, width].
  const auto into_bins = [&](const at::Tensor& x, const at::Tensor& sources) {
    return x.index_select(0, sources).unflatten(0, {bins_.count, -1}).transpose(1, 2);
  };
  const auto after_past = [&](const at::Tensor& past, const at::Tensor& own) {
    const at::Tensor binned = into_bins(own, lists_.slot_tokens);
    return bins_.past > 0 ? at::cat({into_bins(past, lists_.past_keys), binned}, 2) : binned;
  };
  // A row's lone query fills all of its slots, and is read from that of its own token.
  const bool one_query = input.OneQueryPerRow(lists_.row_starts.numel() - 1);
  const at::Tensor query =
      into_bins(input.query, one_query ? lists_.slot_rows.clamp_min(0) : lists_.slot_tokens);
  const at::Tensor key = after_past(input.past_key, input.key);
  const at::Tensor value = after_past(input.past_value, input.value);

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
