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
  int past = 0;  // The keys of a prefix that come before each bin's own.
};

// A slot is one place in one bin. Slots count through the bins in order.
struct Bins {
  static constexpr std::int32_t kPadding = -1;

  std::vector<std::int32_t> slot_tokens;  // A place in Batch::tokens. Padding repeats the first.
  std::vector<std::int32_t> slot_rows;    // Or kPadding.
  std::vector<std::int32_t> token_slots;
  // With BinShape::past. The rows of a bin follow one prefix, and each sees some of its first keys.
  // A key is a place in the tokens of PrefixesRead(), end to end.
  std::vector<std::int32_t> past_keys;
  std::vector<std::int32_t> slot_pasts;
};

// Each once, in the order of the rows.
std::vector<const schedule::Prefix*> PrefixesRead(const schedule::Batch& batch);

// The bins that `batch` needs, if no row is longer than `longest`. More than half of their slots
// are used, but for the last bin of each prefix.
BinShape BinsFor(const schedule::Batch& batch, int longest);

// Bins that hold every batch of `tokens` tokens in which no row is longer than `longest`.
BinShape BinsForAny(int tokens, int longest);

// `shape` must come from one of the functions above. With no bins, the lists are empty.
Bins FillBins(const schedule::Batch& batch, const BinShape& shape);

}  // namespace pith::model
