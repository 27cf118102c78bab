// Sequence packing: whole rows share bins of one width, so that attention over rows of any lengths
// is one call on [bins, width], with a mask that keeps the rows apart.
#pragma once

#include <cstdint>
#include <vector>

#include "core/schedule/backend.h"

namespace pith::model {

struct BinShape {
  int count = 0;
  int width = 0;
};

// A slot is one place in one bin. Slots count through the bins in order.
struct Bins {
  static constexpr std::int32_t kPadding = -1;

  std::vector<std::int32_t> slot_tokens;  // A place in Batch::tokens. Padding repeats the first.
  std::vector<std::int32_t> slot_rows;    // Or kPadding.
  std::vector<std::int32_t> token_slots;
};

// The bins that `batch` needs, if no row is longer than `longest`. More than half of their slots
// are used, but for the last bin's.
BinShape BinsFor(const schedule::Batch& batch, int longest);

// Bins that hold every batch of `tokens` tokens in which no row is longer than `longest`.
BinShape BinsForAny(int tokens, int longest);

// `shape` must come from one of the functions above. With no bins, the lists are empty.
Bins FillBins(const schedule::Batch& batch, const BinShape& shape);

}  // namespace pith::model
