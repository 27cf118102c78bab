#include "core/model/attention.h"

#include <tuple>

#include <ATen/ops/_flash_attention_forward.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/scaled_dot_product_attention.h>

namespace pith::model {

at::Tensor GroupedAttention(const AttentionInput& input, const schedule::Batch& batch,
                            int first_row) {
  const bool one_query = input.OneQueryPerRow(batch.rows());
  at::Tensor output = at::empty(input.query.sizes(), input.query.options());
  for (int first = first_row, end = first_row; first < batch.rows(); first = end) {
    while (end < batch.rows() && batch.length(end) == batch.length(first)) ++end;
    // Both give views of the shape [rows, heads, length, width].
    const auto as_rows = [&](const at::Tensor& tensor, int from, int to) {
      return tensor.slice(0, from, to).unflatten(0, {end - first, -1}).transpose(1, 2);
    };
    const auto keys = [&](const at::Tensor& tensor) {
      return as_rows(tensor, batch.row_starts[first], batch.row_starts[end]);
    };
    const auto queries = [&](const at::Tensor& tensor) {
      return one_query ? as_rows(tensor, first, end) : keys(tensor);
    };
    queries(output).copy_(
        at::scaled_dot_product_attention(queries(input.query), keys(input.key), keys(input.value)));
  }
  return output;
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
