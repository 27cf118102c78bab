#pragma once

#include <algorithm>
#include <limits>
#include <vector>

namespace pith::html {

// The values that an axis has to show. Plots that share one can be compared by eye.
struct Range {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();

  void Include(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
};

// Maps values to the pixels between `from` and `to`, with round numbers for ticks.
class Axis {
 public:
  static Axis Linear(Range range, double from, double to);
  // Values below 1 are placed at 1.
  static Axis Logarithmic(Range range, double from, double to);

  double Place(double value) const;
  const std::vector<double>& ticks() const { return ticks_; }

 private:
  Axis(double from, double to) : from_(from), to_(to) {}

  double from_;
  double to_;
  bool logarithmic_ = false;
  // Logarithms, if the axis is logarithmic.
  Range shown_;
  std::vector<double> ticks_;
};

}  // namespace pith::html
