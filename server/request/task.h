#pragma once

#include <memory>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "core/model/serve/classifier.h"
#include "core/schedule/continuations.h"
#include "core/schedule/zero_shot.h"
#include "pith/v1/common.pb.h"

namespace pith::server {

// A Task message, checked and tokenized for one model.
struct Task {
  v1::Task message;  // With every default filled in.
  std::vector<std::string> labels;
  explain::Head head = explain::Head::kSoftmax;
  text::Template form;  // For zero-shot, with the longest hypothesis.
  // At most one is set.
  std::shared_ptr<const schedule::Continuations> continuations;
  std::shared_ptr<const schedule::ZeroShot> zero_shot;
  std::vector<v1::Warning> warnings;  // For every reply under it.
};

using TaskHandle = std::shared_ptr<const Task>;

// Null for an empty message on a classifier. `usual` is the model's own task, or null.
absl::StatusOr<TaskHandle> ReadTask(const v1::Task& message, const model::Classifier& classifier,
                                    const Task* usual);

// The checks that need no model, so that a bad task is refused before one is loaded.
absl::Status CheckTaskAlone(const v1::Task& message);

// Fails unless `input` has the segments that `task` has places for.
absl::Status CheckSegments(const Task& task, const v1::Input& input);

}  // namespace pith::server
