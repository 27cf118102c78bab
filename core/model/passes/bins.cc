#include "core/model/passes/bins.h"

#include <algorithm>

namespace pith::model {
namespace {

// A GPU's attention works on tiles of at least 32 queries, and copies a mask whose rows are not a
// multiple of 8 long.
int BinWidth(int longest) { return std::max(32, (longest + 7) / 8 * 8); }

// The first slot of a row, which starts a new bin unless it fits the current one.
int FirstSlot(int free_slot, int length, int width) {
  const int room = width - free_slot % width;
  return length <= room ? free_slot : free_slot + room;
}

}  // namespace

BinShape BinsFor(const schedule::Batch& batch, int longest) {
  const int width = BinWidth(longest);
  int free_slot = 0;
  for (int row = 0; row < batch.rows(); ++row) {
    free_slot = FirstSlot(free_slot, batch.length(row), width) + batch.length(row);
  }
  return {.count = (free_slot + width - 1) / width, .width = width};
}

BinShape BinsForAny(int tokens, int longest) {
  const int width = BinWidth(longest);
  // Any two bins in a row hold more than `width` tokens.
  return {.count = 2 * (tokens / (width + 1)) + 1, .width = width};
}

Bins FillBins(const schedule::Batch& batch, const BinShape& shape) {
  if (shape.count == 0) return {};
  const int slots = shape.count * shape.width;
  Bins bins{.slot_tokens = std::vector<std::int32_t>(slots, 0),
            .slot_rows = std::vector(slots, Bins::kPadding)};
  bins.token_slots.reserve(batch.tokens.size());
  for (int row = 0, slot = 0; row < batch.rows(); ++row) {
    slot = FirstSlot(slot, batch.length(row), shape.width);
    for (int token = batch.row_starts[row]; token < batch.row_starts[row + 1]; ++token, ++slot) {
      bins.slot_tokens.at(slot) = token;
      bins.slot_rows[slot] = row;
      bins.token_slots.push_back(slot);
    }
  }
  return bins;
}

}  // namespace pith::model
