#include "core/explain/methods/guided/smaller_sets.h"

#include <algorithm>
#include <set>

namespace pith::explain {

Guide::Goal SmallerSets(int limit, bool found) {
  std::set<int> sizes;
  for (int saved = 1; saved < limit; saved = std::max(saved + 1, saved * 3 / 2)) {
    sizes.insert(limit - saved);
  }
  for (int size = 1; !found && size < limit; size *= 2) sizes.insert(size);

  // What a first set is worth beyond its size, in units.
  constexpr int kFirstSet = 2;
  Guide::Goal goal;
  for (const int size : sizes) {
    const int value = limit - size + (found ? 0 : kFirstSet);
    goal.push_back({size, [value](double merit) { return merit >= 0 ? value : 0; }});
  }
  return goal;
}

}  // namespace pith::explain
