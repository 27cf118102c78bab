// Taylor Search, from Hase, Xie and Bansal (NeurIPS 2021). docs/methods.md gives the steps.
#include <algorithm>
#include <functional>
#include <queue>
#include <tuple>
#include <utility>
#include <vector>

#include "core/explain/level.h"
#include "core/explain/methods/common/cell_search.h"
#include "core/explain/methods/common/salience.h"
#include "core/explain/methods/common/sets.h"
#include "core/explain/methods/table.h"

namespace pith::explain {
namespace {

class TaylorBeam final : public CellSearch {
 public:
  static constexpr int kWidth = 3;

  TaylorBeam(const Problem& problem, const Cell& blank)
      : CellSearch(blank),
        head_(problem.head),
        budget_(problem.budget_per_metric / problem.levels()),
        sets_left_(CountSets(problem.units, problem.sizes[blank.level], budget_)),
        unseen_(problem.units, problem.sizes[blank.level],
                std::min(sets_left_, budget_ / kCostPerProbe + kWidth)) {
    Random random = CellStream(problem, blank);
    beam_.push_back({.set = unseen_.Draw(random)});
  }

  std::vector<Mask> Propose(bool /*late*/) override {
    std::vector<Mask> masks;
    masks.reserve(beam_.size());
    for (const Member& member : beam_) masks.push_back(MaskFor(cell_.metric, member.set));
    return masks;
  }

  bool Observe(int index, const Mask& mask, const Score& score) override {
    Rank(beam_[index], score);
    if (--sets_left_ == 0) {
      cell_.stop_reason = StopReason::kExhausted;
    } else if (!score.gradient.empty() && index + 1 == std::ssize(beam_)) {
      beam_ = NextBeam();
      if (beam_.empty()) {
        cell_.stop_reason = StopReason::kComplete;
      } else if (cell_.evaluations + kWidth * kCostPerProbe > budget_) {
        cell_.stop_reason = StopReason::kBudget;
      }
    }
    return cell_.Offer(mask, score.log_odds);
  }

 private:
  struct Member {
    Mask set;
    // By unit, how far keeping it lowers -ln p. Either metric wants the highest in its set.
    std::vector<double> worth;
    std::vector<int> leavers;  // The set's units, by rising worth.
    std::vector<int> joiners;  // The others, by falling worth.
  };

  void Rank(Member& member, const Score& score) const {
    const double slope = -LossSlope(head_, score.log_odds);
    for (const float gradient : score.gradient) member.worth.push_back(slope * gradient);
    for (const int unit : RankUnits(member.worth)) {
      (member.set[unit] ? member.leavers : member.joiners).push_back(unit);
    }
    std::ranges::reverse(member.leavers);
  }

  // A member's swaps form a table that is sorted along both sides, so the best few are found
  // without listing them all.
  std::vector<Member> NextBeam() {
    using Swap = std::tuple<double, int, int, int>;  // Worth lost, member, leaver, joiner.
    std::priority_queue<Swap, std::vector<Swap>, std::greater<>> swaps;
    const auto push = [&](int index, int leaver, int joiner) {
      const Member& member = beam_[index];
      if (leaver == std::ssize(member.leavers) || joiner == std::ssize(member.joiners)) return;
      swaps.emplace(member.worth[member.leavers[leaver]] - member.worth[member.joiners[joiner]],
                    index, leaver, joiner);
    };
    for (int index = 0; index < std::ssize(beam_); ++index) push(index, 0, 0);

    std::vector<Member> next;
    while (!swaps.empty() && std::ssize(next) < kWidth) {
      const auto [lost, index, leaver, joiner] = swaps.top();
      swaps.pop();
      push(index, leaver, joiner + 1);
      if (joiner == 0) push(index, leaver + 1, 0);

      Mask set = beam_[index].set;
      set.Flip(beam_[index].leavers[leaver]);
      set.Flip(beam_[index].joiners[joiner]);
      if (unseen_.Take(set)) next.push_back({.set = std::move(set)});
    }
    return next;
  }

  Head head_;
  int budget_;
  int sets_left_;  // Sets not yet scored, counted up to the budget.
  UnseenSets unseen_;
  std::vector<Member> beam_;
};

Cost TaylorSearchCost(const Problem& problem, const OptionValues& /*options*/) {
  return {kCostPerProbe * problem.levels(), "Taylor Search needs 2 for a gradient at each level"};
}

std::int64_t TaylorSearchBytes(const Problem& problem, const OptionValues& /*options*/) {
  const std::int64_t members = problem.cells() * TaylorBeam::kWidth;
  return ListBytes(problem) + members * 40 * problem.units +
         ProbeBytes(problem.units, problem.labels, members);
}

std::unique_ptr<Method> ConstructTaylorSearch(const Problem& problem,
                                              const OptionValues& /*options*/) {
  return SearchCells(
      problem, [&](const Cell& cell) { return std::make_unique<TaylorBeam>(problem, cell); },
      Passes::kForwardAndBackward);
}

}  // namespace

constinit const MethodInfo kTaylorSearch = {
    .name = "taylor_search",
    .needs = {.gradients = true, .attention_mask = true},
    .stops_early = true,
    .spends_budget = true,
    .cost = TaylorSearchCost,
    .host_bytes = TaylorSearchBytes,
    .construct = ConstructTaylorSearch,
};

}  // namespace pith::explain
