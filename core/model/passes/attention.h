// Attention within the rows of a packed batch.
#pragma once

#include <cstdint>
#include <optional>

#include <ATen/core/Tensor.h>

#include "core/model/passes/device_batch.h"
#include "core/model/passes/positions.h"

namespace pith::model {

// `key` and `value` are [tokens, heads, width]. `query` is too, or else it is [rows, heads, width]
// and holds the tokens that the head reads. The result has the shape of `query`.
struct AttentionInput {
  at::Tensor query;
  at::Tensor key;
  at::Tensor value;
  // For BinShape::past: those of the batch's prefixes, end to end, in the same shape.
  at::Tensor past_key;
  at::Tensor past_value;

  // If every row has one token, the two forms are the same.
  bool OneQueryPerRow(std::int64_t rows) const { return query.size(0) == rows; }
};

// What may stand around FlashAttention(). A rotary layer takes it only while it hides no key.
inline constexpr Steps kFlashSteps = {Step::kPreNorm, Step::kGate, Step::kRotary, Step::kScoreScale,
                                      Step::kConvolution};

// One variable-length flash attention kernel for the whole batch. Needs float16 on an Ampere card
// or newer, and throws otherwise. `row_starts` is the
// batch's, and no row has more than `longest` tokens. The result for rows before `first_row` is
// uninitialised.
at::Tensor FlashAttention(const AttentionInput& input, const at::Tensor& row_starts, int longest,
                          double scale, int first_row = 0);

// Attention for any layer, device and precision, as one call on a batch's bins. The mask and the
// buckets are made once for all layers.
//
// The mask multiplies other rows' values by zero, so an infinite one spoils its whole bin.
class BinnedAttention {
 public:
  // `lists` was uploaded with `bins`, and `type` is that of the queries. The references must
  // outlive it.
  BinnedAttention(const Config& config, const BatchPositions& positions, const DeviceBatch& lists,
                  const BinShape& bins, c10::ScalarType type);

  // `distances` are the reachable ones.
  at::Tensor operator()(int layer, const AttentionInput& input,
                        const DistanceVectors& distances) const;

 private:
  // For the block of each bin's queries that starts at slot `first`.
  PairTerms Pairs(int first) const;

  const Config& config_;
  const BatchPositions& positions_;
  const DeviceBatch& lists_;
  const BinShape bins_;
  const c10::ScalarType type_;
  std::optional<PairTerms> pairs_;  // If there is only one block.
};

}  // namespace pith::model
