#include "client/command/audit/cases/subject.h"

#include <algorithm>

#include "client/command/evaluate/study/call.h"
#include "client/command/inputs/requests.h"
#include "client/command/records/fields.h"

namespace pith::audit {
namespace {

absl::Status ChooseDecision(Subject& subject) {
  const v1::Model& model = subject.model;
  const v1::ExplainRequest& settings = subject.settings;
  subject.labels.assign(model.labels().begin(), model.labels().end());
  const std::string name = absl::StrCat("Model \"", model.name(), "\"");
  if (subject.labels.empty()) {
    return cli::BadInput(name, model.needs_task() ? " has no labels. Load it with a task."
                                                  : " is not loaded. Load it first.");
  }
  if (model.head() == v1::HEAD_SOFTMAX && !settings.has_threshold()) {
    if (!settings.has_target_label()) return absl::OkStatus();
    return cli::BadInput(name,
                         " chooses one of its labels, and an audit covers them all. Leave "
                         "--target out, or give it a --threshold.");
  }
  if (model.head() != v1::HEAD_SIGMOID && !settings.has_threshold()) {
    return cli::BadInput(name, " gives a score and makes no decision. Give it a --threshold.");
  }
  if (!settings.has_target_label() && subject.labels.size() == 1) {
    subject.settings.set_target_label(subject.labels.front());
  }
  subject.target = subject.Find(settings.target_label());
  if (!subject.target) {
    const std::string fault = settings.has_target_label()
                                  ? " has no label " + cli::QuoteLabel(settings.target_label())
                                  : " decides each label by a threshold";
    return cli::BadInput(name, fault, ". Name one with --target: ", cli::ListNames(subject.labels),
                         ".");
  }
  subject.labels = {"not " + settings.target_label(), settings.target_label()};
  return absl::OkStatus();
}

}  // namespace

std::optional<int> Subject::Find(const std::string& label) const {
  const auto found = std::ranges::find(labels, label);
  if (found == labels.end()) return std::nullopt;
  return static_cast<int>(found - labels.begin());
}

std::optional<int> Subject::LabelOf(const v1::Prediction& prediction) const {
  if (!target) return Find(prediction.label());
  if (*target >= prediction.classes_size()) return std::nullopt;
  return prediction.classes(*target).selected() ? 1 : 0;
}

std::optional<double> Subject::Confidence(const Decision& decision) const {
  if (model.head() != v1::HEAD_SOFTMAX && model.head() != v1::HEAD_SIGMOID) return std::nullopt;
  return target && decision.label == 0 ? 1 - decision.probability : decision.probability;
}

v1::Input Subject::InputOf(const std::string& text, const std::string& pair) const {
  v1::Input input = settings.input();
  input.set_text(text);
  input.set_text_pair(pair);
  return input;
}

v1::WhyRequest Subject::WhyRequestFor(const std::string& text, const std::string& pair) const {
  auto request = cli::MaskingRequest<v1::WhyRequest>(settings, InputOf(text, pair));
  if (settings.has_draft()) request.set_draft(settings.draft());
  request.clear_seed();  // It only chooses the tests' inputs.
  return request;
}

std::string Subject::Context() const {
  return evaluate::ContextOf(model, "") + (model.draft_kernels().empty() ? "" : "\ndraft");
}

absl::StatusOr<std::vector<Subject>> FindSubjects(const cli::Session& session) {
  if (session.options.request.replace() == v1::REPLACE_MARGINALIZE) {
    return cli::BadInput("Marginalize is too slow for an audit. Choose another --replace.");
  }
  std::vector<std::string> names = session.options.audit.models;
  if (names.empty()) names.push_back(session.options.request.model());
  std::vector<Subject> subjects;
  for (const std::string& name : names) {
    Subject& subject = subjects.emplace_back();
    PITH_ASSIGN_OR_RETURN(subject.model, session.client.GetModel(name));
    subject.settings = session.options.request;
    subject.settings.set_model(subject.model.name());
    subject.settings.set_model_version(subject.model.version());
    PITH_RETURN_IF_ERROR(ChooseDecision(subject));
  }
  return subjects;
}

}  // namespace pith::audit
