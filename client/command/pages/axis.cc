#include "client/command/pages/axis.h"

#include <cmath>

namespace pith::html {
namespace {

constexpr int kMostSteps = 6;
// Keeps markers at the extremes clear of the frame.
constexpr double kAxisMargin = 0.04;
constexpr double kLeastSpan = 1e-6;

Range Padded(Range range) {
  if (!std::isfinite(range.high - range.low)) return {0, 1};
  const double span = range.high - range.low;
  const double size = std::max(std::abs(range.low), 1.0);
  const double margin = span < kLeastSpan * size ? size / 2 : span * kAxisMargin;
  return {range.low - margin, range.high + margin};
}

double RoundStep(double least) {
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const int factor : {1, 2, 5}) {
    if (factor * power >= least) return factor * power;
  }
  return 10 * power;
}

double Decades(double value) { return std::log10(std::max(value, 1.0)); }

}  // namespace

Axis Axis::Linear(Range range, double from, double to) {
  Axis axis(from, to);
  const auto [low, high] = axis.shown_ = Padded(range);
  const double step = RoundStep((high - low) / kMostSteps);
  for (int i = std::ceil(low / step); i * step <= high; ++i) axis.ticks_.push_back(i * step);
  return axis;
}

Axis Axis::Logarithmic(Range range, double from, double to) {
  Axis axis(from, to);
  axis.logarithmic_ = true;
  // At least one decade, so that there are ticks.
  const double top = std::max(Decades(range.high), 1.0);
  const auto [low, high] = axis.shown_ = Padded({std::min(Decades(range.low), top - 1), top});
  for (int decade = 0; decade <= high; ++decade) {
    for (const int factor : {1, 3}) {
      const double tick = factor * std::pow(10, decade);
      if (Decades(tick) >= low && Decades(tick) <= high) axis.ticks_.push_back(tick);
    }
  }
  return axis;
}

double Axis::Place(double value) const {
  const double along = (logarithmic_ ? Decades(value) : value) - shown_.low;
  return std::lerp(from_, to_, along / (shown_.high - shown_.low));
}

}  // namespace pith::html
