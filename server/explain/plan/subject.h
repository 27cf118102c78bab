#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "core/base/error.h"
#include "server/models/registry.h"
#include "server/request/task.h"

namespace pith::server {

// The classifier that a call is about: a model, under any task.
struct Subject {
  ModelHandle model;
  TaskHandle task;  // May be null.

  const std::vector<std::string>& labels() const {
    return task ? task->labels : model->classifier.labels;
  }
  explain::Head head() const { return task ? task->head : model->classifier.head; }
  std::shared_ptr<const schedule::ZeroShot> zero_shot() const {
    return task ? task->zero_shot : nullptr;
  }
  // The rows that the model runs for one mask.
  int rows_per_mask() const { return zero_shot() ? zero_shot()->labels() : 1; }
};

// `task` is null if the request has none.
absl::StatusOr<Subject> WithTask(const ModelHandle& model, const v1::Task* task);

template <typename Request>
absl::StatusOr<Subject> FindSubject(const Registry& registry, const Request& request) {
  PITH_ASSIGN_OR_RETURN(const ModelHandle model,
                        registry.Find(request.model(), request.model_version()));
  return WithTask(model, request.has_task() ? &request.task() : nullptr);
}

// Fails for a language model without a task.
absl::Status CheckHasLabels(const Subject& subject);

}  // namespace pith::server
