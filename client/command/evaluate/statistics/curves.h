// Scores against the evaluations spent on them.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "pith/v1/explain.pb.h"

namespace pith::evaluate {

// One call's level-averaged score for one metric, as its method went on.
struct Course {
  // At the first marks of a fixed, roughly geometric scale. Unset before there was an answer.
  std::vector<std::optional<double>> marks;
  // Where it ended.
  std::int64_t evaluations = 0;
  double score = 0;
};

// `levels` are one metric's explanations, and `evaluations` is what it was charged if they have no
// trace. Without `traced`, only the end counts.
Course CourseOf(const std::vector<const v1::Explanation*>& levels, std::int64_t evaluations,
                bool traced);

struct CurvePoint {
  double evaluations = 0;
  double score = 0;
  // 1.96 standard errors of the models' means. 0 for one model.
  double band = 0;
};

// The mean of `courses`, given by model and then input. It begins once every input has an answer,
// and an input that ended early keeps its last score, so every point is over the same inputs. If
// only the end is left, it is placed at the mean of the evaluations.
std::vector<CurvePoint> MeanCurve(const std::vector<std::vector<const Course*>>& courses);

}  // namespace pith::evaluate
