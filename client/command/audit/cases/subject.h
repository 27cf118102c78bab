#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "client/command/audit/cases/case.h"
#include "client/command/session/session.h"

namespace pith::audit {

// A model under audit, and the decisions that it can make.
struct Subject {
  v1::Model model;
  // The flags' settings, for this version of the model.
  v1::ExplainRequest settings;
  // The model's own; or where a threshold decides, "not" the target, and the target.
  std::vector<std::string> labels;
  std::optional<int> target;  // That one's place among the model's.

  std::optional<int> Find(const std::string& label) const;
  // A place in `labels`. Unset for a prediction that does not fit the model.
  std::optional<int> LabelOf(const v1::Prediction& prediction) const;
  // Unset if the model's outputs are not probabilities.
  std::optional<double> Confidence(const Decision& decision) const;

  v1::Input InputOf(const std::string& text, const std::string& pair) const;
  v1::WhyRequest WhyRequestFor(const std::string& text, const std::string& pair) const;
  // Everything beside a request that its reply depends on.
  std::string Context() const;
};

// Asks the server about the models that the flags name.
absl::StatusOr<std::vector<Subject>> FindSubjects(const cli::Session& session);

}  // namespace pith::audit
