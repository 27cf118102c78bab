#include "client/command/evaluate/statistics/curves.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "client/command/evaluate/statistics/bootstrap.h"

namespace pith::evaluate {
namespace {

constexpr double kNormalQuantile = 1.96;

// 10, 12, 15, 20, … 80, 100, 120, …
std::int64_t MarkAt(std::size_t index) {
  constexpr int kDecade[] = {10, 12, 15, 20, 25, 30, 40, 50, 60, 80};
  std::int64_t mark = kDecade[index % std::size(kDecade)];
  for (std::size_t i = 0; i < index / std::size(kDecade); ++i) mark *= 10;
  return mark;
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

std::optional<CurvePoint> MeanAtMark(const std::vector<std::vector<const Course*>>& courses,
                                     std::size_t mark) {
  std::vector<double> means;
  for (const std::vector<const Course*>& model : courses) {
    double sum = 0;
    for (const Course* course : model) {
      const std::optional<double> score =
          mark < course->marks.size() ? course->marks[mark] : course->score;
      if (!score) return std::nullopt;
      sum += *score;
    }
    means.push_back(sum / model.size());
  }
  CurvePoint point{.evaluations = static_cast<double>(MarkAt(mark)), .score = Mean(means)};
  if (means.size() > 1) {
    double squares = 0;
    for (const double mean : means) squares += (mean - point.score) * (mean - point.score);
    point.band = kNormalQuantile * std::sqrt(squares / (means.size() - 1) / means.size());
  }
  return point;
}

}  // namespace

Course CourseOf(const std::vector<const v1::Explanation*>& levels, std::int64_t evaluations,
                bool traced) {
  Course course;
  for (const v1::Explanation* level : levels) {
    course.score += level->score() / levels.size();
    if (level->trace().empty()) continue;
    course.evaluations = std::max(course.evaluations, level->trace().rbegin()->evaluations());
  }
  if (course.evaluations == 0) course.evaluations = evaluations;
  for (std::size_t mark = 0; MarkAt(mark) < course.evaluations; ++mark) {
    course.marks.push_back(traced ? TracedScore(levels, MarkAt(mark)) : std::nullopt);
  }
  return course;
}

std::vector<CurvePoint> MeanCurve(const std::vector<std::vector<const Course*>>& courses) {
  std::size_t marks = 0;
  std::vector<double> ends;
  for (const std::vector<const Course*>& model : courses) {
    for (const Course* course : model) {
      marks = std::max(marks, course->marks.size());
      ends.push_back(course->evaluations);
    }
  }
  std::vector<CurvePoint> curve;
  for (std::size_t mark = 0; mark < marks; ++mark) {
    if (const auto point = MeanAtMark(courses, mark)) curve.push_back(*point);
  }
  CurvePoint end = *MeanAtMark(courses, marks);
  end.evaluations = curve.empty() ? Mean(ends) : std::ranges::max(ends);
  curve.push_back(end);
  return curve;
}

}  // namespace pith::evaluate
