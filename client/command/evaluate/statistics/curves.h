// Curves of score against the number of evaluations.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "pith/v1/explain.pb.h"

namespace pith::evaluate {

// One call's level-averaged score for one metric, over the course of the search.
struct Trajectory {
  // The score after 10, 12, 15, 20, … evaluations. Unset before the first answer.
  std::vector<std::optional<double>> grid;
  // The final values.
  std::int64_t evaluations = 0;
  double score = 0;
};

// `levels` are one metric's explanations, and `evaluations` is what it was charged if they have no
// trace.
Trajectory TrajectoryOf(const std::vector<const v1::Explanation*>& levels,
                        std::int64_t evaluations);

struct CurvePoint {
  double evaluations = 0;
  double score = 0;
  // 1.96 standard errors of the models' means. 0 for one model.
  double band = 0;
};

// The mean of `trajectories`, given by model and then input. It begins once every input has an
// answer, and an input that ended early keeps its last score, so every point is over the same
// inputs. If only the end is left, it is placed at the mean of the evaluations.
std::vector<CurvePoint> MeanCurve(const std::vector<std::vector<const Trajectory*>>& trajectories);

}  // namespace pith::evaluate
