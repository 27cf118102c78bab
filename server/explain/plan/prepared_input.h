#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include <absl/status/statusor.h>

#include "core/schedule/task.h"
#include "pith/v1/explain.pb.h"
#include "server/explain/plan/subject.h"
#include "server/request/tokenized_input.h"

namespace pith::server {

// An input and what it was tokenized for.
struct PreparedInput : TokenizedInput, Subject {
  // If its windows were classified: the target's probability on each, and what that took.
  std::vector<double> window_probabilities;
  schedule::Usage window_usage;
};

absl::StatusOr<PreparedInput> PrepareInput(Subject subject, const v1::Input& input, v1::Unit unit);

// What masks over `units` act on, where the model reads `encoding`.
absl::StatusOr<schedule::Sequence> SequenceOf(const Subject& subject,
                                              const text::Encoding& encoding,
                                              std::span<const text::Unit> units,
                                              schedule::Replace replace);

// Fails if `input` has no unit, which leaves nothing to explain.
absl::Status CheckMaskable(const PreparedInput& input);

// The memory that it takes to build and send a reply of up to `bytes`. Fails if that reply is too
// large. `remedy` is a sentence.
absl::StatusOr<std::int64_t> ReplyMemory(std::int64_t bytes, std::string_view remedy);

// The same for a reply with that many lists of `input`'s spans and predictions.
absl::StatusOr<std::int64_t> ReplyMemory(const PreparedInput& input, std::int64_t span_lists,
                                         std::int64_t predictions);

}  // namespace pith::server
