#pragma once

#include <map>
#include <span>
#include <vector>

#include "core/base/random.h"
#include "core/explain/mask_table.h"
#include "core/explain/methods/common/sets.h"
#include "core/explain/methods/guided/surrogate.h"
#include "core/explain/methods/guided/unit_effects.h"
#include "core/explain/problem.h"

namespace pith::explain {

// Proposes sets of any size for one metric, from the merits of those that it proposed before. No
// set comes twice. A round has at most Surrogate::kCapacity of them, and ends with Learn().
class Guide {
 public:
  Guide(const Problem& problem, Metric metric);

  // How many sets of `size` have not been proposed, up to a number above any budget.
  int Untried(int size) const;
  // Whether every set of `size` has been recorded.
  bool IsExhausted(int size) const;

  // The first sets of `size`: random, but with every unit about equally often. They show what an
  // ordinary set of that size is worth. Both functions return fewer if fewer are untried.
  std::vector<Mask> Open(int size, int count);
  // Only after some size has been opened and learned. `exploration` is as in Surrogate::Pick().
  std::vector<Mask> Suggest(int size, int count, double exploration);

  void Record(const Mask& set, double merit);
  void Learn();

  // How far the merits of `size` have been from ordinary. At least one must be recorded.
  double Spread(int size) const { return pools_.at(size).Spread(); }

  // By unit: about how much it adds to the target's log-odds, given the whole input's merit.
  std::vector<double> Importances(double whole_merit) const;

 private:
  // What is known of one size.
  struct Pool {
    int proposed = 0;
    int recorded = 0;
    int opened = 0;
    // The merit of a random set: the mean of the opening ones, or else borrowed.
    double ordinary = 0;
    // Of the merits: their weight, their mean, and the sum of their squared distances from it.
    double weight = 0, mean = 0, scatter = 0;
    std::vector<Surrogate::Example> best;  // Best first.

    double Spread() const;
  };

  bool IsModelled(int size) const { return size > 0 && size < units_; }
  // The nearest size in the direction `step` that has a recorded set which can be modelled, or 0.
  int Neighbour(int size, int step) const;
  Pool& PoolOf(int size);
  Mask DrawUntried(int size);
  std::vector<Mask> Candidates(int size, int count);
  Mask Reshape(Mask set, std::span<const float> slopes, int size, int swaps);

  int units_;
  Metric metric_;
  Random random_;
  SetSampler sampler_;
  MaskTable tried_;
  std::map<int, Pool> pools_;
  Surrogate surrogate_;
  UnitEffects effects_;
  std::vector<Surrogate::Example> unlearned_;
  // Normal draws. Each candidate reads a stretch, since fresh ones would cost more than all else.
  std::vector<float> noise_;
};

}  // namespace pith::explain
