#pragma once

#include <map>
#include <span>
#include <vector>

#include "core/base/random.h"
#include "core/explain/methods/guided/surrogate.h"

namespace pith::explain {

// Makes sets that are like the best examples, and may be better. It lasts for one fit of
// `surrogate` to `examples`, and must not outlive them.
class Variations {
 public:
  Variations(std::span<const Example> examples, const Surrogate& surrogate);

  // A set of `size`, from one of the best examples of that size or of the nearest on either side.
  // The first few attempts follow the surrogate's slopes exactly, and later ones add noise. It may
  // be a set that was made or scored before.
  Mask Make(int size, int attempt, Random& random);

 private:
  struct Base {
    const Example* example = nullptr;
    std::vector<float> slopes;  // At spread 1. Empty until they are needed.
  };

  // The pools to vary for `size`, which take turns. None is empty.
  std::vector<std::vector<Base>*> PoolsFor(int size);
  Mask Reshape(Base& base, int size, int swaps, float blur, Random& random) const;

  const Surrogate& surrogate_;
  std::map<int, std::vector<Base>> pools_;  // The best examples of each size, best first.
};

}  // namespace pith::explain
