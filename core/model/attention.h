// Attention within the rows of a packed batch.
#pragma once

#include <cstdint>

#include <ATen/core/Tensor.h>

#include "core/model/placement.h"
#include "core/schedule/backend.h"

namespace pith::model {

// `key` and `value` are [tokens, heads, width]. `query` is too, or else it is [rows, heads, width]
// and holds each row's first token alone. The result has the shape of `query`.
struct AttentionInput {
  at::Tensor query;
  at::Tensor key;
  at::Tensor value;

  // If every row has one token, the two forms are the same.
  bool OneQueryPerRow(std::int64_t rows) const { return query.size(0) == rows; }
};

// The first two functions skip the rows before `first_row`, whose part of the result is
// uninitialised.

// For any device and precision: one call for each run of equally long rows, with no padding.
at::Tensor GroupedAttention(const AttentionInput& input, const schedule::Batch& batch,
                            int first_row = 0);

// One variable-length flash attention kernel for the whole batch. Needs float16 on an Ampere card
// or newer, and throws otherwise. `row_starts` is the batch's, on the device, as int32, and
// no row has more than `longest` tokens.
at::Tensor FlashAttention(const AttentionInput& input, const at::Tensor& row_starts, int longest,
                          int first_row = 0);

// How one layer that is not plain scores a batch.
struct PlacedLayer {
  const Config& config;
  const Placement& placement;
  int index = 0;
  DistanceVectors distances;   // The reachable ones.
  at::Tensor query_positions;  // One for each query.
};

// Grouped attention with the layer's scale, distances and window.
at::Tensor PlacedAttention(const AttentionInput& input, const schedule::Batch& batch,
                           const PlacedLayer& layer);

}  // namespace pith::model
