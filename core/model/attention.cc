#include "core/model/attention.h"

#include <tuple>

#include <ATen/ops/_flash_attention_forward.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/scaled_dot_product_attention.h>

namespace pith::model {
namespace {

bool OneQueryPerRow(const AttentionInput& input, const schedule::Batch& batch) {
  return input.query.size(0) == batch.rows();
}

}  // namespace

at::Tensor GroupedAttention(const AttentionInput& input, const schedule::Batch& batch) {
  const bool one_query = OneQueryPerRow(input, batch);
  at::Tensor output = at::empty(input.query.sizes(), input.query.options());
  for (int first = 0, end = 0; first < batch.rows(); first = end) {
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

at::Tensor FlashAttention(const AttentionInput& input, const schedule::Batch& batch,
                          const at::Tensor& row_starts) {
  const bool one_query = OneQueryPerRow(input, batch);
  const int longest = batch.length(batch.rows() - 1);
  const at::Tensor query_starts =
      one_query ? at::arange(batch.rows() + 1, row_starts.options()) : row_starts;
  return std::get<0>(at::_flash_attention_forward(
      input.query, input.key, input.value, query_starts, row_starts, one_query ? 1 : longest,
      longest, /*dropout_p=*/0, /*is_causal=*/false, /*return_debug_mask=*/false));
}

}  // namespace pith::model
