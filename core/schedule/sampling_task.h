#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include <absl/functional/any_invocable.h>

#include "core/schedule/backend.h"
#include "core/schedule/sequence.h"
#include "core/schedule/task.h"

namespace pith::schedule {

// A masked language model.
struct LanguageModel {
  // Gives the vocabulary's logits for the token of each row that the batch names.
  std::shared_ptr<const Backend> backend;
  // What may be sampled: no special token.
  std::vector<std::int32_t> ordinary_ids;
};

// A token to draw from the language model.
struct Blank {
  Sequence* sequence = nullptr;  // Has the mask token at `position`, until the draw replaces it.
  int position = 0;
  std::uint64_t seed = 0;            // Of the draw.
  double* log_likelihood = nullptr;  // Gets the token's log-probability added.
};

// Fills in `blanks`, which are in different sequences. What they point to must outlive the task.
// `done` is told how many were filled: all or, past the deadline, at least the first `required`.
std::unique_ptr<Task> MakeSamplingTask(std::shared_ptr<const LanguageModel> model,
                                       std::vector<Blank> blanks, Clock::time_point deadline,
                                       int required,
                                       absl::AnyInvocable<void(absl::StatusOr<int>) &&> done);

}  // namespace pith::schedule
