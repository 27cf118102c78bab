// Ordered Search, from Hase, Xie and Bansal (NeurIPS 2021). docs/methods.md gives the steps.
#pragma once

#include <span>
#include <vector>

#include "core/explain/mask.h"

namespace pith::explain {

// Lists the sets of one size by falling sum of their units' importances. Equal sums go in
// lexicographic order of the units' RankUnits() ranks.
class SetsBySum {
 public:
  SetsBySum(std::span<const double> importances, int size);

  // There must be a set left. Each call adds at most one entry to the memory held.
  Mask Next();

 private:
  struct Entry {
    Mask ranks;
    double sum = 0;
    int moving = 0;  // Which member was moved last. Those before it hold the top ranks.
  };

  static bool ComesLater(const Entry& a, const Entry& b);
  void Push(Mask ranks, int moving);

  std::vector<int> units_;           // By rank.
  std::vector<double> importances_;  // By rank.
  std::vector<Entry> heap_;
};

}  // namespace pith::explain
