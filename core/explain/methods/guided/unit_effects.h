#pragma once

#include <map>
#include <vector>

#include "core/explain/mask.h"

namespace pith::explain {

// A ridge regression of merit on a set's units, with an intercept for each size. It is solved by
// conjugate gradients, so that its cost is linear in the units.
class UnitEffects {
 public:
  explicit UnitEffects(int units) : units_(units) {}

  // Ignores all but the first few thousand.
  void Add(const Mask& set, double merit);

  // By unit: what it adds to the merit beyond what the average unit does.
  std::vector<double> Solve(int most_steps) const;

 private:
  struct Group {
    std::vector<Mask> sets;
    std::vector<double> merits;
  };

  int units_;
  int count_ = 0;
  std::map<int, Group> by_size_;
};

}  // namespace pith::explain
