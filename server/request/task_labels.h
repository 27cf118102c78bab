// The part of task.h that turns a task's labels into what the model scores.
#pragma once

#include <string_view>

#include <absl/status/status.h>

#include "server/request/task.h"

namespace pith::server {

absl::Status InvalidLabels(std::string_view message);
// `what` is the start of a sentence, up to its verb.
absl::Status TaskTooLong(std::string_view what, int tokens, int limit);

// Each is given a `task` with its message, its labels, its head and its parsed template. The first
// sets its continuations. The second sets its `zero_shot`, and makes the template a pair.
absl::Status ReadContinuations(const model::Classifier& classifier, Task& task);
absl::Status ReadHypotheses(const model::Classifier& classifier, Task& task);

}  // namespace pith::server
