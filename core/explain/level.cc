#include "core/explain/level.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"

namespace pith::explain {
namespace {

constexpr int kParts = 10'000;

}  // namespace

absl::StatusOr<Level> Level::FromFraction(double fraction) {
  const double parts = std::round(fraction * kParts);
  if (!(parts >= 1 && parts <= kParts)) {  // Written so that NaN fails.
    return InvalidArgument("INVALID_LEVEL",
                           Cat("A fraction must be from 0.0001 to 1, but one is ", fraction,
                               ". Write 20% as 0.2, or give the size as a count."),
                           {{"fraction", fraction}});
  }
  return Level(static_cast<int>(parts), 0);
}

absl::StatusOr<Level> Level::FromCount(int count) {
  if (count < 1) {
    return InvalidArgument("INVALID_LEVEL",
                           Cat("A count must be at least 1, but one is ", count,
                               ". Give the number of units that the explanation should hold."),
                           {{"count", count}});
  }
  return Level(0, count);
}

int Level::Size(int units) const {
  if (parts_ == 0) return std::min(count_, units);
  return static_cast<int>((std::int64_t{parts_} * units + kParts - 1) / kParts);
}

double Level::Fraction(int units) const {
  return parts_ == 0 ? static_cast<double>(Size(units)) / units
                     : static_cast<double>(parts_) / kParts;
}

int CountSets(int units, int size, int cap) {
  const int chosen = std::min(size, units - size);
  std::int64_t count = 1;
  // Each step gives binomial(units, i), which only grows up to the middle.
  for (int i = 1; i <= chosen && count < cap; ++i) count = count * (units - i + 1) / i;
  return static_cast<int>(std::min<std::int64_t>(count, cap));
}

}  // namespace pith::explain
