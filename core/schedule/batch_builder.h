#pragma once

#include <span>
#include <vector>

#include "core/explain/mask.h"
#include "core/schedule/backend.h"
#include "core/schedule/sequence.h"

namespace pith::schedule {

// Some masks of one input.
struct Slice {
  const Sequence* sequence = nullptr;
  std::span<const explain::Mask> masks;
  std::span<const int> lengths;  // RowLengths of each mask, less what `prefix` saves.
  // If set, each row starts at its first removed token, or where this ends. Unless the slice
  // `fills` it, with its one row.
  Prefix* prefix = nullptr;
  bool fills = false;
};

struct BuiltBatch {
  Batch batch;
  // The batch's row for each mask, slice after slice.
  std::vector<int> rows;
};

// Applies each sequence's Replace function and packs the rows. Under Attention Mask a row is its
// kept tokens at their original positions: no token attends to a removed one, so leaving those out
// changes no result. The memory of `spare` is reused.
BuiltBatch BuildBatch(std::span<const Slice> slices, BuiltBatch spare = {});

}  // namespace pith::schedule
