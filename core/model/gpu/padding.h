// Pads batches to a few fixed sizes, as CUDA graphs need.
#pragma once

#include <vector>

#include "core/schedule/backend.h"

namespace pith::model {

struct PaddedSize {
  int tokens = 0;  // Also the number of distinct tokens, since a lone row repeats none.
  int rows = 0;
  int longest = 0;  // A bound on the length of a row.
};

// Sizes for rows of up to `max_length` tokens, from the cheapest up. They end at the first
// that holds `max_batch_tokens`, or sooner: padding a large batch costs more than launching it.
std::vector<PaddedSize> PaddedSizes(int max_length, int max_batch_tokens);

bool Fits(const schedule::Batch& batch, const PaddedSize& size);

// `batch`, which must fit, followed by filler rows that use up the size exactly. These are ordinary
// rows, none of them empty, so every value in a pass is computed from defined ones, and no real row
// attends to them. But the result is not in order of length.
schedule::Batch Pad(const schedule::Batch& batch, const PaddedSize& size);

}  // namespace pith::model
