// How the terminal and the report write numbers, and name what was compared.
#pragma once

#include <string>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "client/command/evaluate/statistics/comparison.h"
#include "client/command/evaluate/study/study.h"
#include "client/command/terminal/layout.h"

namespace pith::evaluate {

inline constexpr double kSignificance = 0.05;
// Differences of probabilities and of accuracies are shown in hundredths.
inline constexpr double kPoints = 100;

inline std::string Fixed(double value, int digits = 2) {
  const std::string text = absl::StrFormat("%.*f", digits, value);
  const bool minus_zero =
      text.starts_with('-') && text.find_first_not_of("-0.") == std::string::npos;
  return minus_zero ? text.substr(1) : text;
}

// "14.16 (1.38)".
inline std::string WithHalfWidth(const Estimate& estimate, double scale) {
  return absl::StrCat(Fixed(estimate.mean * scale), " (", Fixed(estimate.half_width() * scale),
                      ")");
}

inline std::string PValue(double p) { return p < 0.001 ? "<0.001" : Fixed(p, 3); }

// What a metric's scores are multiplied by: a regression's outputs are not probabilities.
inline double ScoreScale(const Study& study) {
  for (const StudyModel& model : study.models) {
    if (model.model.head() == v1::HEAD_REGRESSION) return 1;
  }
  return kPoints;
}

inline std::string TitleOf(const Comparison& comparison) {
  const std::string inputs = cli::Count(std::ssize(comparison.inputs), "input");
  if (comparison.name == "exhaustive")
    return absl::StrCat("The ", inputs, " that Exhaustive Search fits");
  if (comparison.name == "marginalize")
    return absl::StrCat("The ", inputs, " that Marginalize got");
  return absl::StrCat("All ", inputs);
}

}  // namespace pith::evaluate
