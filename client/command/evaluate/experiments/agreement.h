// How far the models of a group agree with each other. If they differ only in their training seed,
// what they disagree on was not learned from the data (Hase, Xie and Bansal, 2021).
#pragma once

#include <optional>

#include "client/command/evaluate/experiments/methods.h"
#include "client/command/evaluate/experiments/robustness.h"

namespace pith::evaluate {

// The measures of robustness: the share of masks under which two models give the same label, and
// the mean distance between their comprehensiveness scores for a mask.
inline constexpr char kSameLabel[] = "same_label";
inline constexpr char kScoreGap[] = "score_gap";
// Added to a metric's name, it names the intersection over union of two models' sets.
inline constexpr char kOverlapSuffix[] = "_overlap";

// Both have the inputs and variants of the results' first comparison. A model's value is its mean
// with each other model of its group. Unset if no group has several models that can be compared.
std::optional<Comparison> MeasureAgreement(Study& study, const RobustnessResults& results);
std::optional<Comparison> MeasureAgreement(Study& study, const MethodResults& results);

}  // namespace pith::evaluate
