#include "server/explain/plan/subject.h"

namespace pith::server {

absl::StatusOr<Subject> WithTask(const ModelHandle& model, const v1::Task* task) {
  Subject subject{.model = model, .task = model->task};
  if (task != nullptr) {
    PITH_ASSIGN_OR_RETURN(subject.task, ReadTask(*task, model->classifier, model->task.get()));
  }
  return subject;
}

absl::Status CheckHasLabels(const Subject& subject) {
  if (!subject.labels().empty()) return absl::OkStatus();
  return InvalidArgument(
      "TASK_REQUIRED",
      Cat("Model ", Quote(subject.model->name),
          " is a language model, so it needs a task: a template and labels. Send "
          "one with the request, or give the server one with --task."),
      {{"model", subject.model->name}});
}

}  // namespace pith::server
