#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "core/explain/methods/guided/guide.h"
#include "core/explain/why/decision.h"
#include "core/explain/why/evidence.h"

namespace pith::explain {

// Looks for a small set that meets one goal, and that needs each of its members. It says which sets
// to score next, and is told their logits. Scores from a draft only guide it. Not thread-safe.
class MinimalSearch {
 public:
  struct Options {
    Metric metric = Metric::kSufficiency;  // Whether a set is kept or removed.
    std::function<Verdict(std::span<const float> logits)> goal;
    int most = 0;  // No larger set is an answer.
    std::vector<double> importances;
    // As in WhyProblem, which must outlive the search.
    std::span<const int> sentences;
    double fixed_share = 0;
  };

  explicit MinimalSearch(Options options);

  Metric metric() const { return options_.metric; }
  // A draft's logits never replace exact ones.
  void Record(const Mask& set, std::span<const float> logits, bool exact);

  // The first sets to score: the top few units. None if the empty set meets the goal.
  std::vector<Mask> Open() const;
  // New sets that may beat the best so far. None once that is not worth their cost.
  std::vector<Mask> Explore();

  // The sets that have to be scored exactly before the best so far can be the answer: itself,
  // first, and then itself less each member. Those that have been are left out. With no best set,
  // it is the draft's nearest miss, once.
  std::vector<Mask> Unchecked() const;
  // Returns Unchecked(), which the caller then scores.
  std::vector<Mask> StartCheck();
  // Whether the scores since StartCheck() left the best set as it was.
  bool PassedCheck() const;
  // Whether the best so far has only a draft's score.
  bool BestIsDraft() const;

  // The best that was scored exactly, if any met the goal.
  std::optional<Evidence> Answer() const;

 private:
  struct Scored {
    Mask set;
    int size = 0;
    Verdict verdict;
    std::vector<float> logits;  // Empty unless they are exact.

    bool exact() const { return !logits.empty(); }
  };

  // Larger sets, for when the top few units are not enough.
  std::vector<Mask> Widen() const;
  std::vector<Mask> Narrow(int limit, bool found);
  // The last set checked, less several of the members that it did not need one at a time.
  std::vector<Mask> DropTogether() const;
  std::vector<Mask> NearMiss() const;
  // Those of `sets` that have not been scored, once each.
  std::vector<Mask> Unscored(std::vector<Mask> sets) const;

  // The smallest set that meets the goal, and of those the one with the widest margin.
  const Scored* Best(bool exact_only) const;
  std::optional<Mask> BestSet() const;
  bool FailsExactly(const Mask& set) const;

  Options options_;
  int units_;
  Guide guide_;
  bool widened_ = false;
  bool checked_before_ = false;
  std::optional<Mask> checked_;  // The best set at the last StartCheck().
  std::vector<Scored> scored_;
  absl::flat_hash_map<Mask, std::size_t> places_;  // In scored_.
};

}  // namespace pith::explain
