// The experiment that measures the accuracy lost when units are removed at random.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include <absl/status/statusor.h>

#include "client/command/evaluate/statistics/comparison.h"
#include "client/command/evaluate/study/study.h"

namespace pith::evaluate {

inline constexpr std::array kRemovedPercentages = {20, 50, 80};

// The measures: masked less unmasked accuracy, by the masks' majority vote and by one mask.
inline constexpr char kVoteChange[] = "vote_change";
inline constexpr char kSingleChange[] = "single_change";

// What one model said about one input under one Replace function.
struct MaskedAnswers {
  // Indexes into Study::inputs and Study::models.
  std::size_t input = 0;
  std::size_t model = 0;
  v1::Replace replace = v1::REPLACE_UNSPECIFIED;
  // The index of the predicted label, by percentage removed and then mask.
  std::array<std::vector<int>, kRemovedPercentages.size()> labels;
  // Each mask's comprehensiveness, in the same order.
  std::array<std::vector<double>, kRemovedPercentages.size()> scores;
};

struct RobustnessResults {
  // Every function that some model was tested with.
  std::vector<v1::Replace> functions;
  std::vector<MaskedAnswers> answers;
  // "all" has every usable input but not Marginalize. "marginalize" has every function, on the
  // inputs that Marginalize got, and its single mask is the one that Marginalize got.
  std::vector<Comparison> comparisons;
  std::optional<Comparison> agreement;
};

absl::StatusOr<RobustnessResults> MeasureRobustness(Study& study, Runner& runner);

}  // namespace pith::evaluate
