#pragma once

#include <cstdint>
#include <vector>

#include <absl/status/statusor.h>

#include "core/explain/evaluator.h"

namespace pith::schedule {

// Rows of tokens, packed end to end without padding. A token attends to its own row alone.
//
// Masks of one input mostly repeat the same tokens, whose embeddings and first projections do not
// depend on their row. So each distinct token is described once, and rows refer to it.
struct Batch {
  // An id whose word embedding is zero.
  static constexpr std::int32_t kZeroVector = -1;

  // One entry per distinct token.
  std::vector<std::int32_t> ids;
  std::vector<std::int32_t> type_ids;
  std::vector<std::int32_t> positions;  // From 0, whatever the model's own first position.

  // Row r is tokens[row_starts[r], row_starts[r + 1]): indexes into the three lists above. No row
  // is empty, and none is shorter than the one before.
  std::vector<std::int32_t> tokens;
  std::vector<std::int32_t> row_starts = {0};
  // For each row, which of its tokens the model's head reads, from 0. If empty, each row's first.
  std::vector<std::int32_t> head_offsets;

  int head_token(int row) const {
    return row_starts[row] + (head_offsets.empty() ? 0 : head_offsets[row]);
  }
  int rows() const { return static_cast<int>(row_starts.size()) - 1; }
  int length(int row) const { return row_starts[row + 1] - row_starts[row]; }
};

// A model on a device, as the scheduler sees it.
class Backend {
 public:
  virtual ~Backend() = default;

  // One row of logits per row of `batch`. Blocks until the device has finished. Thread-safe: on a
  // GPU, each calling thread has a stream of its own, so their batches overlap.
  virtual absl::StatusOr<explain::Logits> Forward(const Batch& batch) const = 0;
};

}  // namespace pith::schedule
