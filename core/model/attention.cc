#include "core/model/attention.h"

#include <cmath>
#include <optional>
#include <tuple>

#include <ATen/ops/_flash_attention_forward.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/scaled_dot_product_attention.h>

namespace pith::model {
namespace {

// Equally long rows of a batch, whose part of a packed tensor is a view [rows, length, ...].
struct EqualRows {
  const schedule::Batch& batch;
  int first = 0;
  int end = 0;
  bool one_query = false;

  at::Tensor Keys(const at::Tensor& tensor) const {
    return tensor.slice(0, batch.row_starts[first], batch.row_starts[end])
        .unflatten(0, {end - first, -1});
  }
  at::Tensor Queries(const at::Tensor& tensor) const {
    return one_query ? tensor.slice(0, first, end).unsqueeze(1) : Keys(tensor);
  }
};

// Calls `attend(rows, heads, output)` for each run of equally long rows, with tensors of the shape
// [rows, heads, length, width].
template <typename Attend>
at::Tensor AttendByLength(const AttentionInput& input, const schedule::Batch& batch, int first_row,
                          Attend attend) {
  at::Tensor output = at::empty(input.query.sizes(), input.query.options());
  for (int first = first_row, end = first_row; first < batch.rows(); first = end) {
    while (end < batch.rows() && batch.length(end) == batch.length(first)) ++end;
    const EqualRows rows{batch, first, end, input.OneQueryPerRow(batch.rows())};
    attend(rows,
           AttentionInput{rows.Queries(input.query).transpose(1, 2),
                          rows.Keys(input.key).transpose(1, 2),
                          rows.Keys(input.value).transpose(1, 2)},
           rows.Queries(output).transpose(1, 2));
  }
  return output;
}

}  // namespace

at::Tensor GroupedAttention(const AttentionInput& input, const schedule::Batch& batch,
                            int first_row) {
  return AttendByLength(
      input, batch, first_row,
      [](const EqualRows&, const AttentionInput& heads, const at::Tensor& output) {
        output.copy_(at::scaled_dot_product_attention(heads.query, heads.key, heads.value));
      });
}

at::Tensor PlacedAttention(const AttentionInput& input, const schedule::Batch& batch,
                           const PlacedLayer& layer) {
  // So that the bias's memory grows with a row's length, and not with its square.
  constexpr int kBlock = 512;
  const double scale = 1 / std::sqrt(layer.config.head_width() * layer.config.score_terms);
  return AttendByLength(
      input, batch, 0,
      [&](const EqualRows& rows, const AttentionInput& heads, const at::Tensor& output) {
        const PlacedHeads key{heads.key, rows.Keys(layer.placement.positions())};
        const at::Tensor positions = rows.Queries(layer.query_positions);
        for (std::int64_t first = 0; first < positions.size(1); first += kBlock) {
          const PlacedHeads query{heads.query.slice(2, first, first + kBlock),
                                  positions.slice(1, first, first + kBlock)};
          const at::Tensor bias =
              layer.placement.ScoreBias(layer.index, layer.distances, query, key);
          output.slice(2, first, first + kBlock)
              .copy_(at::scaled_dot_product_attention(
                  query.vectors, heads.key, heads.value,
                  bias.defined() ? std::optional(bias) : std::nullopt, /*dropout_p=*/0,
                  /*is_causal=*/false, scale));
        }
      });
}

at::Tensor FlashAttention(const AttentionInput& input, const at::Tensor& row_starts, int longest,
                          int first_row) {
  const bool one_query = input.OneQueryPerRow(row_starts.numel() - 1);
  // The kernel takes each start as an offset into the whole tensor, so the first need not be 0.
  const at::Tensor key_starts = row_starts.slice(0, first_row);
  const at::Tensor query_starts =
      one_query ? at::arange(first_row, row_starts.numel(), row_starts.options()) : key_starts;
  return std::get<0>(at::_flash_attention_forward(
      input.query, input.key, input.value, query_starts, key_starts, one_query ? 1 : longest,
      longest, /*dropout_p=*/0, /*is_causal=*/false, /*return_debug_mask=*/false));
}

}  // namespace pith::model
