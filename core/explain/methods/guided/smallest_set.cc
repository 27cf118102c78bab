#include "core/explain/methods/guided/smallest_set.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "core/explain/methods/common/stall.h"
#include "core/explain/methods/guided/ladder.h"
#include "core/explain/methods/guided/metric_search.h"
#include "core/explain/methods/guided/smaller_sets.h"

namespace pith::explain {
namespace {

// -1 if the target is under the threshold already, and removing the set has to take it over.
double DirectionOf(const Problem& problem, const Outset& outset) {
  const SmallestGoal& goal = problem.smallest.value();
  const bool under =
      goal.threshold && Probability(problem.head, outset.whole.log_odds) < *goal.threshold;
  return outset.metric == Metric::kComprehensiveness && goal.either_way && under ? -1 : 1;
}

// The least log-odds of a likelihood that has lost no more than the share `tolerance` of `whole`.
double LeastLikelihood(double whole, double tolerance) {
  constexpr double kMostLost = 1 - 1e-12;
  const double log_whole = std::min(whole, 0.0) - std::log1p(std::exp(-std::abs(whole)));
  const double log_least = log_whole + std::log1p(-std::min(tolerance, kMostLost));
  return std::min(whole, log_least - std::log(-std::expm1(log_least)));
}

// After its first round, it scores only sets that are smaller than the best so far.
class SmallestSearch final : public MetricSearch {
 public:
  SmallestSearch(const Problem& problem, const Outset& outset)
      : MetricSearch(problem, outset, DirectionOf(problem, outset)),
        goal_(problem.smallest.value()),
        direction_(DirectionOf(problem, outset)),
        whole_(outset.whole.log_odds),
        watch_(problem),
        cell_{.metric = metric_},
        ceiling_(problem.units + 1) {
    Offer(MaskFor(metric_, Mask::All(problem.units)), outset.whole);
    Review();
  }

  Sets Propose() override {
    if (cell_.stop_reason != StopReason::kRunning) return {};
    if (rounds_++ == 0) return Opening();
    Guide::Goal goal = SmallerSets(ceiling_, found() && ceiling_ < problem_.units);
    // A proof needs every size.
    if (std::ranges::count(goal, floor_, &Guide::Wish::size) == 0) {
      goal.push_back(
          {floor_, [saved = ceiling_ - floor_](double merit) { return merit >= 0 ? saved : 0; }});
    }
    return Suggest({&goal, 1});
  }

  void Review() override {
    while (floor_ < ceiling_ && guide_.Untried(floor_) == 0) ++floor_;
    if (floor_ >= ceiling_) {
      cell_.stop_reason = StopReason::kComplete;
    } else if (left_ == 0) {
      cell_.stop_reason = StopReason::kBudget;
    } else if (rounds_ > 1 && watch_.HasStalled(Directed())) {
      cell_.stop_reason = StopReason::kStalled;
    }
  }

  std::vector<Cell> Cells() const override {
    Cell cell = cell_;
    cell.smallest = {
        .found = found(), .proven = floor_ >= ceiling_, .lower_bound = std::min(floor_, ceiling_)};
    return {cell};
  }

 private:
  bool found() const { return ceiling_ <= problem_.units; }

  Cell Directed() const {
    Cell cell = cell_;
    cell.log_odds *= direction_;
    return cell;
  }

  // The ranked sets, and then the empty input.
  Sets Opening() const {
    std::vector<Mask> sets = TopUnits(importances_, 1, problem_.units - 1);
    sets.push_back(MaskFor(metric_, Mask::None(problem_.units)));
    sets.resize(std::min<std::size_t>(sets.size(), left_));
    const int required = static_cast<int>(sets.size());
    return {std::move(sets), required};
  }

  bool MeetsGoal(const Score& score) const {
    if (metric_ == Metric::kSufficiency) {
      if (problem_.head == Head::kLikelihood) return score.log_odds >= Line();
      return DropBetween(problem_.head, whole_, score.log_odds).probability <= goal_.tolerance;
    }
    return goal_.threshold && direction_ > 0
               ? Probability(problem_.head, score.log_odds) < *goal_.threshold
               : !score.keeps_decision;
  }

  // The log-odds at which the goal is just met. Among more than two labels, it may be met
  // elsewhere.
  double Line() const {
    const Head head = problem_.head;
    if (metric_ != Metric::kSufficiency) return LogOddsOf(head, goal_.threshold.value_or(0.5));
    return head == Head::kLikelihood ? LeastLikelihood(whole_, goal_.tolerance)
                                     : LogOddsOf(head, Probability(head, whole_) - goal_.tolerance);
  }

  // By how much a score meets the goal. Its sign is always exact.
  double Margin(const Score& score) const {
    const double margin = Merit(metric_, direction_ * (score.log_odds - Line()));
    return MeetsGoal(score) ? std::max(margin, 0.0) : std::min(margin, -1e-6);
  }

  bool Take(const Mask& set, const Score& score) override {
    cell_.evaluations += problem_.cost_per_mask;
    return Offer(set, score);
  }

  bool Offer(const Mask& set, const Score& score) {
    guide_.Record(set, Margin(score));
    const bool meets_goal = MeetsGoal(score);
    const bool smaller = meets_goal && set.Count() < ceiling_;
    const bool comparable = !found() || (meets_goal && set.Count() == ceiling_);
    const bool better = !cell_.answered() ||
                        IsBetter(metric_, direction_ * score.log_odds, direction_ * cell_.log_odds);
    if (!smaller && !(comparable && better)) return false;
    cell_.set = set;
    cell_.log_odds = score.log_odds;
    if (smaller) {
      ceiling_ = set.Count();
      watch_.Restart(Directed());
    }
    return true;
  }

  SmallestGoal goal_;
  double direction_;
  double whole_;  // The whole input's log-odds.
  StallWatch watch_;
  Cell cell_;
  int floor_ = 0;  // Every smaller set has been tried, and fails.
  int ceiling_;    // The size of the best set that meets the goal, or one above all sizes.
  int rounds_ = 0;
};

}  // namespace

std::unique_ptr<Method> SearchSmallest(const Problem& problem) {
  constexpr int kCountlessUnits = 30;
  const int all = (1 << std::min(problem.units, kCountlessUnits)) - 1;
  return SearchMetrics(problem, 1, all, [](const Problem& same, const Outset& outset) {
    return std::make_unique<SmallestSearch>(same, outset);
  });
}

}  // namespace pith::explain
