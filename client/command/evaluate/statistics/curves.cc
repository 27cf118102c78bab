#include "client/command/evaluate/statistics/curves.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "client/command/evaluate/statistics/bootstrap.h"

namespace pith::evaluate {
namespace {

constexpr double kNormalQuantile = 1.96;

// 10, 12, 15, 20, … 80, 100, 120, …
std::int64_t GridPoint(std::size_t index) {
  constexpr int kDecade[] = {10, 12, 15, 20, 25, 30, 40, 50, 60, 80};
  std::int64_t evaluations = kDecade[index % std::size(kDecade)];
  for (std::size_t i = 0; i < index / std::size(kDecade); ++i) evaluations *= 10;
  return evaluations;
}

std::optional<double> TracedScore(const std::vector<const v1::Explanation*>& levels,
                                  std::int64_t evaluations) {
  double sum = 0;
  for (const v1::Explanation* level : levels) {
    const auto after =
        std::ranges::upper_bound(level->trace(), evaluations, {}, &v1::TracePoint::evaluations);
    if (after == level->trace().begin()) return std::nullopt;
    sum += std::prev(after)->score();
  }
  return sum / levels.size();
}

std::optional<CurvePoint> MeanAtStep(
    const std::vector<std::vector<const Trajectory*>>& trajectories, std::size_t step) {
  std::vector<double> means;
  for (const std::vector<const Trajectory*>& model : trajectories) {
    double sum = 0;
    for (const Trajectory* trajectory : model) {
      const std::optional<double> score =
          step < trajectory->grid.size() ? trajectory->grid[step] : trajectory->score;
      if (!score) return std::nullopt;
      sum += *score;
    }
    means.push_back(sum / model.size());
  }
  CurvePoint point{.evaluations = static_cast<double>(GridPoint(step)), .score = Mean(means)};
  if (means.size() > 1) {
    double squares = 0;
    for (const double mean : means) squares += (mean - point.score) * (mean - point.score);
    point.band = kNormalQuantile * std::sqrt(squares / (means.size() - 1) / means.size());
  }
  return point;
}

}  // namespace

Trajectory TrajectoryOf(const std::vector<const v1::Explanation*>& levels,
                        std::int64_t evaluations) {
  Trajectory trajectory;
  for (const v1::Explanation* level : levels) {
    trajectory.score += level->score() / levels.size();
    if (level->trace().empty()) continue;
    trajectory.evaluations =
        std::max(trajectory.evaluations, level->trace().rbegin()->evaluations());
  }
  if (trajectory.evaluations == 0) trajectory.evaluations = evaluations;
  for (std::size_t step = 0; GridPoint(step) < trajectory.evaluations; ++step) {
    trajectory.grid.push_back(TracedScore(levels, GridPoint(step)));
  }
  return trajectory;
}

std::vector<CurvePoint> MeanCurve(const std::vector<std::vector<const Trajectory*>>& trajectories) {
  std::size_t steps = 0;
  std::vector<double> ends;
  for (const std::vector<const Trajectory*>& model : trajectories) {
    for (const Trajectory* trajectory : model) {
      steps = std::max(steps, trajectory->grid.size());
      ends.push_back(trajectory->evaluations);
    }
  }
  std::vector<CurvePoint> curve;
  for (std::size_t step = 0; step < steps; ++step) {
    if (const auto point = MeanAtStep(trajectories, step)) curve.push_back(*point);
  }
  CurvePoint end = *MeanAtStep(trajectories, steps);
  end.evaluations = curve.empty() ? Mean(ends) : std::ranges::max(ends);
  curve.push_back(end);
  return curve;
}

}  // namespace pith::evaluate
