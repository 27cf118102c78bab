#include "core/explain/methods/common/sets.h"

#include <algorithm>
#include <numeric>

namespace pith::explain {

SetEnumerator::SetEnumerator(int units, int size) : members_(units, 0) {
  std::fill_n(members_.begin(), size, 1);
}

Mask SetEnumerator::Next() {
  Mask set = Mask::None(static_cast<int>(members_.size()));
  for (int unit = 0; unit < set.size(); ++unit) {
    if (members_[unit] != 0) set.Set(unit);
  }
  std::ranges::prev_permutation(members_);
  return set;
}

SetSampler::SetSampler(int units) : units_(units) { std::iota(units_.begin(), units_.end(), 0); }

Mask SetSampler::Draw(int size, Random& random) {
  random.ShuffleFront<int>(units_, size);
  Mask set = Mask::None(static_cast<int>(units_.size()));
  for (int i = 0; i < size; ++i) set.Set(units_[i]);
  return set;
}

Mask UnseenSets::Draw(Random& random) {
  while (true) {
    Mask set = sampler_.Draw(size_, random);
    if (Take(set)) return set;
  }
}

}  // namespace pith::explain
