#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "core/base/random.h"
#include "core/explain/mask_table.h"
#include "core/explain/methods/common/sets.h"
#include "core/explain/methods/guided/surrogate.h"
#include "core/explain/methods/guided/variations.h"

namespace pith::explain {

// Suggests which sets to score next, from the units' importances and the merits of the sets that
// have been scored. It never suggests one of those. Not thread-safe.
class Guide {
 public:
  // The most sets in a round.
  static constexpr int kWidest = 128;

  // A size of set that a search has a use for.
  struct Wish {
    int size = 0;
    // What a set of that merit would add to what the search has. Never below zero.
    std::function<double(double merit)> gain;
    double cost = 1;  // Of scoring one.
  };
  // Wishes whose gains do not add up, because only the best set among them will be used.
  using Goal = std::vector<Wish>;

  struct Suggestion {
    Mask set;
    double gain = 0;  // What it is expected to add to the suggestions before it.
    double cost = 1;
  };

  // The most memory that one takes, with `sets` recorded and `sizes` wished for at a time.
  static std::int64_t Bytes(int units, int sets, int sizes);

  // As in Surrogate.
  Guide(Metric metric, std::span<const double> importances, std::uint64_t seed);

  // A second merit for a set replaces the first.
  void Record(const Mask& set, double merit);

  // How many sets of `size` have not been recorded, up to a number above any budget.
  int Untried(int size) const;

  // `count` sets, or all that are left of the sizes wished for. Each in turn has the highest gain
  // for its cost. No size may be wished for twice, and some set must have been recorded. With
  // `exploration` below 1, it takes the surrogate to be surer than it is.
  std::vector<Suggestion> Suggest(std::span<const Goal> goals, int count, float exploration = 1);

 private:
  // Up to `count` distinct sets of `size` that are untried, and fewer only if fewer are.
  std::vector<Mask> Candidates(int size, int count, Variations& variations);
  // The `count` of `sets` with the highest means.
  std::vector<Mask> Shortlist(std::vector<Mask> sets, int count) const;
  void Forget();

  int units_;
  Random random_;
  SetSampler sampler_;
  Surrogate surrogate_;
  MaskTable tried_;
  std::map<int, int> tried_by_size_;
  std::map<int, int> suggested_by_size_;  // In the last round.
  std::vector<Example> examples_;         // Those that the surrogate fits.
};

// What scoring a set of `size` costs, in passes over the whole input. `fixed_share` of such a pass
// is work that no mask saves.
double PassCost(Metric metric, int size, int units, double fixed_share);

// The sets of `suggestions` up to the first that gains less than `least_for_cost` times its cost.
// None if together they gain less than `least_total`.
std::vector<Mask> Worthwhile(std::vector<Guide::Suggestion> suggestions, double least_for_cost,
                             double least_total);

}  // namespace pith::explain
