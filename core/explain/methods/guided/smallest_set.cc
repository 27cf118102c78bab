#include "core/explain/methods/guided/smallest_set.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>
#include <vector>

#include "core/explain/methods/common/stall.h"

namespace pith::explain {
namespace {

// Scores only sets that are smaller than the best so far.
class SmallestSearch final : public MetricSearch {
 public:
  SmallestSearch(const Problem& problem, Metric metric)
      : MetricSearch(problem, metric),
        goal_(*problem.smallest),
        watch_(problem),
        cell_{.metric = metric},
        // Removing the empty set gives the whole input, which is already scored.
        floor_(metric == Metric::kSufficiency ? 0 : 1),
        ceiling_(problem.units + 1) {}

  // The whole input answers the cell.
  int required() const override { return 0; }

  std::vector<Mask> Propose() override {
    std::vector<Mask> sets;
    if (cell_.stop_reason != StopReason::kRunning) return sets;
    if (round_ == 0) sets = OpenSmallest();
    if (round_ == 1) sets = OpenLadder();
    ++round_;
    if (!sets.empty()) return sets;
    for (const auto& [size, count] : Quotas())
      Append(guide_.Suggest(size, count, Exploration()), sets);
    return sets;
  }

  std::vector<Cell> Cells() const override {
    Cell cell = cell_;
    cell.smallest = {
        .found = found(), .proven = floor_ >= ceiling_, .lower_bound = std::min(floor_, ceiling_)};
    return {cell};
  }

 private:
  static void Append(const std::vector<Mask>& more, std::vector<Mask>& sets) {
    sets.insert(sets.end(), more.begin(), more.end());
  }

  bool found() const { return ceiling_ <= problem_.units; }

  Cell Directed() const {
    Cell cell = cell_;
    cell.log_odds *= direction_;
    return cell;
  }

  // One unit is often enough. Then this round is the only one, and proves it.
  std::vector<Mask> OpenSmallest() {
    std::vector<Mask> sets;
    if (floor_ == 0) sets = guide_.Open(0, 1);
    if (floor_ == 0 && problem_.units == 1) return sets;
    constexpr int kParts = 4;
    const int left = left_ - static_cast<int>(sets.size());
    const int affordable = std::min(left / kParts, Surrogate::kCapacity);
    const int count = problem_.units <= affordable ? problem_.units : OpeningSets(kParts);
    Append(guide_.Open(1, std::min(std::max(count, 1), left)), sets);
    return sets;
  }

  // Doubling sizes, from the top down if the budget does not reach all.
  std::vector<Mask> OpenLadder() {
    std::vector<int> sizes;
    for (int size = 2; size < std::min(ceiling_, problem_.units); size *= 2) sizes.push_back(size);
    if (!found() && problem_.units > 1) sizes.push_back(problem_.units);
    if (std::ssize(sizes) > left_) sizes.erase(sizes.begin(), sizes.end() - left_);
    std::vector<Mask> sets;
    for (const int size : sizes) Append(guide_.Open(size, OpeningSets(sizes.size())), sets);
    return sets;
  }

  // Most of a round goes to just below the best size, and the rest to smaller sizes. While nothing
  // has been found, it is spread over all sizes.
  std::map<int, int> Quotas() const {
    constexpr std::array kBelowBest = {1.0, 0.85, 1.0, 0.6, 1.0, 0.3};
    constexpr std::array kOfAll = {0.5, 0.25, 0.75, 0.5, 0.1, 0.9};
    std::map<int, int> quotas;
    const auto has_room = [&](int size) {
      const auto given = quotas.find(size);
      return guide_.Untried(size) > (given == quotas.end() ? 0 : given->second);
    };
    for (int slot = 0; slot < Width(); ++slot) {
      const auto& shares = found() ? kBelowBest : kOfAll;
      const int wanted =
          std::max(static_cast<int>(shares[slot % shares.size()] * (ceiling_ - 1)), floor_);
      int size = wanted;
      while (size >= floor_ && !has_room(size)) --size;
      if (size < floor_) {
        for (size = wanted; size < ceiling_ && !has_room(size);) ++size;
      }
      if (size == ceiling_) break;
      ++quotas[size];
    }
    return quotas;
  }

  bool MeetsGoal(const Score& score) const {
    if (metric_ == Metric::kSufficiency) {
      return DropBetween(problem_.head, whole_, score.log_odds).probability <= goal_.tolerance;
    }
    return goal_.threshold && direction_ > 0
               ? Probability(problem_.head, score.log_odds) < *goal_.threshold
               : !score.keeps_decision;
  }

  void Start(const Score& whole) override {
    if (metric_ == Metric::kComprehensiveness && goal_.either_way && MeetsGoal(whole))
      direction_ = -1;
    Offer(MaskFor(metric_, Mask::All(problem_.units)), whole);
  }

  bool Take(const Mask& set, const Score& score) override {
    cell_.evaluations += problem_.cost_per_mask;
    return Offer(set, score);
  }

  bool Offer(const Mask& set, const Score& score) {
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

  void Review() override {
    while (floor_ < ceiling_ && guide_.IsExhausted(floor_)) ++floor_;
    if (floor_ >= ceiling_) {
      cell_.stop_reason = StopReason::kComplete;
    } else if (left_ == 0) {
      cell_.stop_reason = StopReason::kBudget;
    } else if (round_ > 2 && watch_.HasStalled(Directed())) {
      cell_.stop_reason = StopReason::kStalled;
    }
  }

  SmallestGoal goal_;
  StallWatch watch_;
  Cell cell_;
  int floor_;    // Every smaller set has been tried, and fails.
  int ceiling_;  // The size of the best set that meets the goal, or one above all sizes.
  int round_ = 0;
};

}  // namespace

std::unique_ptr<MetricSearch> MakeSmallestSearch(const Problem& problem, Metric metric) {
  return std::make_unique<SmallestSearch>(problem, metric);
}

}  // namespace pith::explain
