#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "core/explain/methods/guided/surrogate.h"

namespace pith::explain {

// Chooses candidates to be scored together, by their expected improvement as a batch: in each draw
// a goal gains only as much as its best member, so a near copy of a chosen candidate adds little.
class BatchChoice {
 public:
  struct Chosen {
    int index = 0;  // In the order of Add().
    double gain = 0;
  };

  // The candidates that follow serve a new goal.
  void StartGoal() { ++goals_; }
  // `merits` are Surrogate::kDraws draws.
  void Add(std::span<const float> merits, const std::function<double(double)>& gain, double cost,
           int size);

  // Up to `count`, greedily by gain for cost. When no draw shows any more gain, the sizes take
  // turns to give the candidate whose best draw is highest.
  std::vector<Chosen> Choose(int count) const;

 private:
  using Gains = std::array<float, Surrogate::kDraws>;

  struct Candidate {
    Gains gains{};
    float best_merit = 0;
    double cost = 1;
    int size = 0;
    int goal = 0;
  };

  std::vector<Candidate> candidates_;
  int goals_ = 0;
};

}  // namespace pith::explain
