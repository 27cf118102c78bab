#include "core/explain/methods/common/salience.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

namespace pith::explain {

std::vector<int> RankUnits(std::span<const double> importances) {
  std::vector<int> units(importances.size());
  std::iota(units.begin(), units.end(), 0);
  std::ranges::sort(units, {}, [&](int unit) { return std::pair(-importances[unit], unit); });
  return units;
}

Mask MostImportant(std::span<const double> importances, int size) {
  const std::vector<int> ranked = RankUnits(importances);
  Mask set = Mask::None(static_cast<int>(ranked.size()));
  for (const int unit : ranked | std::views::take(size)) {
    if (importances[unit] > 0) set.Set(unit);
  }
  return set;
}

Mask FirstUnits(std::span<const int> ranking, int size) {
  Mask set = Mask::None(static_cast<int>(ranking.size()));
  for (const int unit : ranking.first(size)) set.Set(unit);
  return set;
}

}  // namespace pith::explain
