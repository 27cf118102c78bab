#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/schedule/backend.h"

namespace pith::schedule {

// The texts that a language model scores after a prompt, one for each label. All but the last token
// of each follow the prompt in its row, as a branch of their own, so one row scores every label.
class Continuations {
 public:
  // No label is empty.
  explicit Continuations(std::span<const std::vector<std::int32_t>> labels);

  int labels() const { return labels_; }
  // The tokens that they add to a row, and the positions.
  int size() const { return static_cast<int>(tokens_.size()); }
  int depth() const { return depth_; }

  // Adds size() distinct tokens to `batch`, and the targets of `row`. The prompt's last token is at
  // `offset` in that row, and has `position`. Returns the index of the first new token.
  int AddTo(Batch& batch, int row, int offset, int position) const;

 private:
  struct Token {
    std::int32_t id = 0;
    int branch = 0;
    int distance = 0;  // From the prompt's last token.
  };

  int labels_;
  int depth_ = 0;
  std::vector<Token> tokens_;
  std::vector<Batch::Target> targets_;  // With offsets from the prompt's last token.
};

}  // namespace pith::schedule
