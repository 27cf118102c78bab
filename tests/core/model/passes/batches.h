#pragma once

#include <algorithm>
#include <vector>

#include "core/base/random.h"
#include "core/schedule/backend.h"

namespace pith::testing {

inline std::vector<int> RandomLengths(Random& random, int max_rows, int max_length) {
  std::vector<int> lengths(1 + random.Below(max_rows));
  for (int& length : lengths) length = 1 + random.Below(max_length);
  std::ranges::sort(lengths);
  return lengths;
}

// Rows of `lengths`, which must not decrease, drawn from as many distinct tokens as the last has.
inline schedule::Batch RandomBatch(Random& random, const std::vector<int>& lengths) {
  schedule::Batch batch;
  for (int position = 0; position < lengths.back(); ++position) {
    batch.ids.push_back(random.Below(101) + schedule::Batch::kZeroVector);
    batch.type_ids.push_back(0);
    batch.positions.push_back(position);
  }
  for (const int length : lengths) {
    for (int token = 0; token < length; ++token) {
      batch.tokens.push_back(random.Below(lengths.back()));
    }
    batch.row_starts.push_back(static_cast<int>(batch.tokens.size()));
  }
  return batch;
}

}  // namespace pith::testing
