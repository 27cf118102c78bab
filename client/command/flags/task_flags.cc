#include <memory>

#include <google/protobuf/util/json_util.h>

#include "client/command/flags/shared_flags.h"
#include "core/base/json.h"

namespace pith::cli {
namespace {

absl::StatusOr<v1::Task> ReadTaskFile(const std::string& path) {
  PITH_ASSIGN_OR_RETURN(const std::string json, ReadMessageFile(path, "task"));
  v1::Task task;
  const auto parsed = google::protobuf::util::JsonStringToMessage(json, &task);
  if (parsed.ok()) return task;
  return absl::InvalidArgumentError(
      Cat(Quote(path), " is not a task: ", pith::Printable(parsed.message().ToString(), 300),
          " Give it a \"template\", and \"labels\" that each have a \"name\" and a \"text\"."));
}

// The other flags outrank the file, in whatever order they come.
struct TaskSources {
  v1::Task Joined() const {
    v1::Task task = file;
    if (!flags.labels().empty()) task.clear_labels();
    task.MergeFrom(flags);
    return task;
  }

  v1::Task file;
  v1::Task flags;
};

}  // namespace

std::vector<Flag> AddTaskFlags(Section section, v1::ExplainRequest& request) {
  const auto sources = std::make_shared<TaskSources>();
  const auto setter = [sources, &request](auto change) {
    return [sources, &request, change](const auto&... value) {
      change(*sources, value...);
      *request.mutable_task() = sources->Joined();
    };
  };
  const Flag file = section.Value("--task", "FILE",
                                  "A template and labels, as JSON. Default: the model's own task",
                                  setter([](TaskSources& task, const std::string& path) {
                                    task.file = Must(ReadTaskFile(path));
                                  }));
  const Flag form = section.Value(
      "--template", "TEXT",
      "A prompt around {text}, or for an NLI model a hypothesis around {label}",
      setter([](TaskSources& task, const std::string& text) { task.flags.set_template_(text); }));
  const Flag labels = section.List(
      "--labels", "LABEL", "The labels to choose from, for an NLI model or a language model",
      setter([](TaskSources& task, const std::string& name) {
        task.flags.add_labels()->set_name(name);
      }));
  const Flag alone =
      section.Switch("--multi_label", "Score each label by itself",
                     setter([](TaskSources& task) { task.flags.set_multi_label(true); }));
  const Flag answer = section.Value("--answer", "TEXT",
                                    "Or one text, such as a language model's answer, to ask about",
                                    setter([](TaskSources& task, const std::string& text) {
                                      if (text.empty()) throw BadValue{"The answer is empty."};
                                      task.flags.clear_labels();
                                      v1::TaskLabel& label = *task.flags.add_labels();
                                      label.set_name("answer");
                                      label.set_text(text);
                                    }));
  answer.Excludes(labels);
  return {file, form, labels, alone, answer};
}

}  // namespace pith::cli
