#include "core/explain/salience.h"

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

namespace pith::explain {

Mask MostImportant(std::span<const double> importances, int size) {
  const int units = static_cast<int>(importances.size());
  std::vector<int> positive;
  for (int unit = 0; unit < units; ++unit) {
    if (importances[unit] > 0) positive.push_back(unit);
  }
  std::ranges::sort(positive, {}, [&](int unit) { return std::pair(-importances[unit], unit); });
  Mask set = Mask::None(units);
  for (const int unit : positive | std::views::take(size)) set.Set(unit);
  return set;
}

}  // namespace pith::explain
