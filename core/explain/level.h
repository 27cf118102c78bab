#pragma once

#include <cstdint>

#include <absl/status/statusor.h>

namespace pith::explain {

// The size of an explanation, as a fraction of the maskable units or as a count.
//
// A fraction is held in ten-thousandths, because floating point rounds the wrong way: 0.07 * 100 is
// above 7, and its ceiling is 8.
class Level {
 public:
  static absl::StatusOr<Level> FromFraction(double fraction);
  static absl::StatusOr<Level> FromCount(int count);

  // How many of `units` units an explanation holds: from 1 to all of them.
  int Size(int units) const;
  double Fraction(int units) const;
  // As it was given, or 0 for a fraction.
  int count() const { return count_; }

 private:
  Level(int parts, int count) : parts_(parts), count_(count) {}

  int parts_;  // 0 when the level is a count.
  int count_;
};

// The number of ways to choose `size` of `units`, or `cap` if that is smaller.
int CountSets(int units, int size, int cap);

}  // namespace pith::explain
