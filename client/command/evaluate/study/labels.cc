#include "client/command/evaluate/study/labels.h"

#include <algorithm>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include "client/command/records/fields.h"

namespace pith::evaluate {
namespace {

std::optional<int> LabelByName(const StudyModel& model, const std::string& label) {
  const auto& names = model.model.labels();
  if (const int exact = model.IndexOf(label); exact < names.size()) return exact;
  for (int i = 0; i < names.size(); ++i) {
    if (cli::LowerCase(names[i]) == cli::LowerCase(label)) return i;
  }
  return std::nullopt;
}

std::optional<int> LabelByIndex(const StudyModel& model, const std::string& label) {
  int index = 0;
  if (absl::SimpleAtoi(label, &index) && index >= 0 && index < model.model.labels_size()) {
    return index;
  }
  return std::nullopt;
}

std::string LabelList(const v1::Model& model) {
  return cli::ListNames({model.labels().begin(), model.labels().end()});
}

}  // namespace

void MatchLabels(Study& study) {
  for (StudyModel& model : study.models) {
    if (model.model.head() != v1::HEAD_SOFTMAX) continue;
    const auto any = [&](const auto& read) {
      return std::ranges::any_of(study.inputs, [&](const StudyInput& input) {
        return !input.label.empty() && read(model, input.label).has_value();
      });
    };
    const bool by_index = !any(LabelByName) && any(LabelByIndex);
    for (std::size_t i = 0; i < study.inputs.size(); ++i) {
      const std::string& label = study.inputs[i].label;
      if (label.empty()) continue;
      model.gold[i] = by_index ? LabelByIndex(model, label) : LabelByName(model, label);
      if (by_index) {
        study.Note(absl::StrCat(
            "The labels were read as places, from 0, in the list: ", LabelList(model.model), "."));
      }
    }
  }
}

absl::Status LabelFault(const Study& study, std::size_t model, std::size_t input) {
  const v1::Model& served = study.models[model].model;
  const std::string& label = study.inputs[input].label;
  if (label.empty()) {
    return cli::BadInput("It has no single label. Give it one, or name another --label_field.");
  }
  return cli::BadInput("Model \"", served.name(), "\" has no label \"", cli::ListNames({label}),
                       "\". Use one of: ", LabelList(served), ".");
}

}  // namespace pith::evaluate
