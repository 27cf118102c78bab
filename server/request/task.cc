#include "server/request/task.h"

#include <algorithm>
#include <limits>
#include <set>

#include <absl/strings/match.h>

#include "core/base/error.h"
#include "core/text/prompt.h"
#include "server/request/request_fields.h"
#include "server/request/task_labels.h"
#include "server/rpc/limits.h"

namespace pith::server {
namespace {

using text::Part;

constexpr char kUsualHypothesis[] = "This example is {label}.";

absl::Status InvalidTemplate(std::string_view message) {
  return InvalidArgument("INVALID_TEMPLATE", message, {{"field", "task.template"}});
}

absl::StatusOr<std::vector<Part>> ReadTemplate(const std::string& text) {
  absl::StatusOr<std::vector<Part>> parts = text::ParseTemplate(text);
  if (!parts.ok()) return InvalidTemplate(Cat(parts.status().message()));
  return parts;
}

bool HasPlace(const std::vector<Part>& parts, int place) {
  return std::ranges::count(parts, std::optional(place), &Part::segment) > 0;
}

void FillLabelDefaults(v1::Task& message) {
  for (v1::TaskLabel& label : *message.mutable_labels()) {
    if (label.name().empty()) label.set_name(label.text());
    if (label.text().empty()) label.set_text(label.name());
  }
}

// Fills in the template or the labels that `task` leaves out, from the model's own task.
void Inherit(const v1::Task& usual, bool language_model, v1::Task& task) {
  const bool keeps_own_head = !language_model && task.labels().empty() &&
                              !task.template_().empty() &&
                              !absl::StrContains(task.template_(), "{label}");
  if (usual.labels().empty() || keeps_own_head) return;
  if (task.template_().empty()) {
    task.set_template_(usual.template_());
    if (!task.has_add_special_tokens()) task.set_add_special_tokens(usual.add_special_tokens());
  }
  if (task.labels().empty()) {
    *task.mutable_labels() = usual.labels();
    if (usual.multi_label()) task.set_multi_label(true);
  }
  if (task.entailment_label().empty()) task.set_entailment_label(usual.entailment_label());
}

absl::Status CheckPlaces(const std::vector<Part>& parts, bool zero_shot, bool language_model) {
  if (zero_shot) {
    if (HasPlace(parts, text::kLabelPlace) && !HasPlace(parts, 0) && !HasPlace(parts, 1)) {
      return absl::OkStatus();
    }
    return InvalidTemplate(Cat(
        "A classifier takes labels only for zero-shot, where the template is a hypothesis with "
        "{label} and without {text}, such as ",
        Quote(kUsualHypothesis), ". Write one, or leave the labels out to use the model's own."));
  }
  if (HasPlace(parts, text::kLabelPlace)) {
    return InvalidTemplate(language_model
                               ? "The template has {label}, but a language model writes the label "
                                 "after it. End the template where the label should start."
                               : "The template has {label}, but the task has no labels. Add some.");
  }
  if (HasPlace(parts, 0)) return absl::OkStatus();
  return InvalidTemplate("The template lacks {text}. Put that where the input should go.");
}

// Tries the template on a short text, so that its faults show before any input does.
absl::Status CheckPrompt(const Task& task, const model::Classifier& classifier) {
  const auto ids_with = [&](bool add_special_tokens) {
    return classifier.tokenizer->EncodeIn({task.form.first, {}, add_special_tokens}, "a", "",
                                          std::numeric_limits<int>::max());
  };
  PITH_ASSIGN_OR_RETURN(const text::Encoding encoding, ids_with(task.form.add_special_tokens));
  const int tokens =
      encoding.original_tokens + (task.continuations ? task.continuations->depth() : 0);
  if (const int limit = classifier.config.max_tokens(); tokens > limit) {
    return TaskTooLong(
        Cat("The template", task.continuations ? ", the longest label" : "", " and one word take"),
        tokens, limit);
  }
  PITH_RETURN_IF_ERROR(model::MakeSequence(classifier.config, *classifier.tokenizer, encoding, {},
                                           schedule::Replace::kAttentionMask)
                           .status());
  if (!task.continuations) return absl::OkStatus();
  PITH_ASSIGN_OR_RETURN(const text::Encoding bare, ids_with(false));
  if (bare.tokens.empty() || bare.tokens.back().id == encoding.tokens.back().id) {
    return absl::OkStatus();
  }
  return InvalidTemplate(Cat("The tokenizer puts ",
                             Quote(classifier.tokenizer->Piece(encoding.tokens.back().id)),
                             " between the template and the label. Set task.add_special_tokens to "
                             "false, and write any that it needs into the template."));
}

}  // namespace

absl::Status CheckTaskAlone(const v1::Task& message) {
  PITH_RETURN_IF_ERROR(CheckCount("task.labels", message.labels_size(), kMaxTaskLabels));
  if (const std::size_t bytes = message.ByteSizeLong(); bytes > kMaxTaskBytes) {
    return InvalidArgument("TEXT_TOO_LARGE",
                           Cat("The task has ", bytes, " bytes but the limit is ", kMaxTaskBytes,
                               ". Shorten its template or its labels."),
                           {{"bytes", bytes}, {"max_bytes", kMaxTaskBytes}});
  }
  std::set<std::string_view> names;
  for (const v1::TaskLabel& label : message.labels()) {
    const std::string& name = label.name().empty() ? label.text() : label.name();
    if (name.empty()) return InvalidLabels("A label has neither a name nor a text. Give it one.");
    if (!names.insert(name).second) {
      return InvalidLabels(Cat("Two labels are named ", Quote(name), ". Give each its own name."));
    }
  }
  return ReadTemplate(message.template_()).status();
}

absl::StatusOr<TaskHandle> ReadTask(const v1::Task& message, const model::Classifier& classifier,
                                    const Task* usual) {
  const bool language_model = classifier.config.predicts_next;
  if (message.ByteSizeLong() == 0 && !language_model) return nullptr;
  PITH_RETURN_IF_ERROR(CheckTaskAlone(message));
  Task task{.message = message, .labels = classifier.labels, .head = classifier.head};
  v1::Task& filled = task.message;
  if (usual != nullptr) Inherit(usual->message, language_model, filled);
  FillLabelDefaults(filled);
  const bool zero_shot = !language_model && !filled.labels().empty();
  if (zero_shot && filled.template_().empty()) filled.set_template_(kUsualHypothesis);
  filled.set_add_special_tokens(!filled.has_add_special_tokens() || filled.add_special_tokens());
  if (!zero_shot && !filled.entailment_label().empty()) {
    return ConflictingFields("task.entailment_label", "a task that is not zero-shot");
  }
  if (filled.labels().empty() && language_model) {
    return InvalidLabels(
        "The task has no labels, and a language model has none of its own. List the texts that it "
        "could answer with in task.labels.");
  }
  if (filled.labels().empty() && filled.multi_label()) {
    return ConflictingFields("task.multi_label", "a task without labels");
  }

  PITH_ASSIGN_OR_RETURN(std::vector<Part> parts, ReadTemplate(filled.template_()));
  PITH_RETURN_IF_ERROR(CheckPlaces(parts, zero_shot, language_model));
  task.form = {.first = std::move(parts), .add_special_tokens = filled.add_special_tokens()};
  if (!filled.labels().empty()) {
    task.labels.clear();
    for (const v1::TaskLabel& label : filled.labels()) task.labels.push_back(label.name());
    const explain::Head alone = zero_shot ? explain::Head::kSigmoid : explain::Head::kLikelihood;
    task.head = filled.multi_label() || task.labels.size() == 1 ? alone : explain::Head::kSoftmax;
  }
  if (!classifier.config.causal && !task.form.add_special_tokens &&
      (zero_shot || task.form.first.front().text.empty())) {
    return InvalidTemplate(
        "The model's head reads a special token at the start of the input, and without "
        "task.add_special_tokens there is none. Leave that field unset.");
  }
  if (language_model) PITH_RETURN_IF_ERROR(ReadContinuations(classifier, task));
  PITH_RETURN_IF_ERROR(zero_shot ? ReadHypotheses(classifier, task)
                                 : CheckPrompt(task, classifier));
  return std::make_shared<const Task>(std::move(task));
}

absl::Status CheckSegments(const Task& task, const v1::Input& input) {
  const bool has_place = HasPlace(task.form.first, 1);
  if (has_place != input.text_pair().empty()) return absl::OkStatus();
  if (task.zero_shot) {
    return ConflictingFields("input.text_pair", "a zero-shot task, whose hypothesis is the pair");
  }
  return InvalidTemplate(has_place ? "The template has {text_pair}, but the input has none. Set "
                                     "input.text_pair, or use a template without it."
                                   : "The input has a text_pair, but the template has no place for "
                                     "it. Put {text_pair} where it should go.");
}

}  // namespace pith::server
