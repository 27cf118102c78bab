#pragma once

#include <any>
#include <cstdint>
#include <vector>

#include <absl/status/statusor.h>

#include "core/explain/evaluator.h"

namespace pith::schedule {

// Every layer's keys and values for the first tokens of a decoder's input. Under causal attention
// they do not depend on what follows, so one row computes them and later rows read them.
struct Prefix {
  int tokens = 0;
  std::any keys_and_values;  // In the backend's own form, on its device.
};

// Rows of tokens, packed end to end without padding. A token attends to its own row alone.
//
// Masks of one input mostly repeat the same tokens, whose embeddings and first projections do not
// depend on their row. So each distinct token is described once, and rows refer to it.
struct Batch {
  // An id whose word embedding is zero.
  static constexpr std::int32_t kZeroVector = -1;

  // What a decoder's row does with a prefix: it follows that many of its `tokens`, which are not in
  // the row, or else it is the whole prefix and `fills` it.
  struct Past {
    Prefix* prefix = nullptr;
    int tokens = 0;
    bool fills = false;
  };

  // A term of a language model's logit: the log-probability of `id` after a token of the row.
  struct Target {
    int row = 0;
    int label = 0;
    int offset = 0;  // That token's place in the row.
    std::int32_t id = 0;
  };

  // One entry per distinct token.
  std::vector<std::int32_t> ids;
  // A decoder has no segments, so there this is a branch. A token attends to those of branch 0 and
  // of its own, up to its position.
  std::vector<std::int32_t> type_ids;
  std::vector<std::int32_t> positions;  // From 0, whatever the model's own first position.

  // Row r is tokens[row_starts[r], row_starts[r + 1]): indexes into the three lists above. No row
  // is empty, and none is shorter than the one before. A decoder's row goes by branch, and then by
  // position.
  std::vector<std::int32_t> tokens;
  std::vector<std::int32_t> row_starts = {0};
  // For each row, which of its tokens the model's head reads, from 0. If empty, each row's first.
  std::vector<std::int32_t> head_offsets;
  std::vector<Past> pasts;  // For each row, or empty.
  // For a language model, by row and then by label. Each row has `labels` logits, of which those
  // without a target are 0.
  std::vector<Target> targets;
  int labels = 1;

  Past past(int row) const { return pasts.empty() ? Past() : pasts[row]; }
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
