// What the forward and the backward pass share of causal attention.
#pragma once

#include <algorithm>
#include <limits>

#include "core/model/cpu/encoder.h"

namespace pith::model::cpu {

// The keys of one head of `row`, or its values: those of any prefix, and then `own`. `column` is
// where they start among a token's keys and values.
inline SplitRows AfterPrefix(const Config& config, const schedule::Batch& batch,
                             const PositionTables& tables, int layer, int row, int column,
                             Rows<float> own) {
  const int past = batch.past(row).tokens;
  if (past == 0) return {.rest = Const(own)};
  return {Const(From(tables.PrefixOf(config, batch, row, layer), 0, column)), past, Const(own)};
}

// The most keys that a row from `first` up to `end` has.
inline int MostKeys(const schedule::Batch& batch, int first, int end) {
  int most = 0;
  for (int row = first; row < end; ++row) {
    most = std::max(most, batch.past(row).tokens + batch.length(row));
  }
  return most;
}

// Hides the earlier branches of `row` from its token `query`, which is a place in the batch.
// `scores` has an entry for each key of the row, after its prefix's.
inline void HideOtherBranches(const schedule::Batch& batch, int row, int query, float* scores) {
  const auto branch = [&](int token) { return batch.type_ids[batch.tokens[token]]; };
  const int first = batch.row_starts[row];
  for (int key = query; key >= first && branch(key) != 0; --key) {
    if (branch(key) != branch(query)) scores[key - first] = -std::numeric_limits<float>::infinity();
  }
}

}  // namespace pith::model::cpu
