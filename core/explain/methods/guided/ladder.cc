#include "core/explain/methods/guided/ladder.h"

#include <algorithm>
#include <utility>

#include "core/explain/methods/common/salience.h"

namespace pith::explain {

std::vector<Mask> TopUnits(std::span<const double> importances, int least, int most) {
  const std::vector<int> ranking = RankUnits(importances);
  std::vector<Mask> sets;
  for (int size = least; size <= most; size *= 2) sets.push_back(FirstUnits(ranking, size));
  return sets;
}

// A sentence counts for what its words say in favour.
std::vector<Mask> TopSentences(std::span<const double> importances, std::span<const int> sentences,
                               int most) {
  const int units = static_cast<int>(sentences.size());
  std::vector<double> sums(sentences.back() + 1);
  for (int unit = 0; unit < units; ++unit)
    sums[sentences[unit]] += std::max(importances[unit], 0.0);
  const std::vector<int> ranking = RankUnits(sums);

  std::vector<Mask> sets;
  for (int count = 1; count < std::ssize(ranking); count *= 2) {
    const Mask chosen = FirstUnits(ranking, count);
    Mask set = Mask::None(units);
    for (int unit = 0; unit < units; ++unit) {
      if (chosen[sentences[unit]]) set.Set(unit);
    }
    if (set.Count() > most) break;
    sets.push_back(std::move(set));
  }
  return sets;
}

}  // namespace pith::explain
