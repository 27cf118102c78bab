// Guided Search works on a metric's levels together: every score informs the proposals at all of
// them, and each round goes to the levels that are expected to gain most. Levels of one size share
// one search, which is charged to the first. docs/guided-search.md gives the steps.
#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "core/explain/level.h"
#include "core/explain/methods/common/cell_search.h"
#include "core/explain/methods/common/salience.h"
#include "core/explain/methods/common/stall.h"
#include "core/explain/methods/guided/metric_search.h"
#include "core/explain/methods/guided/smaller_sets.h"
#include "core/explain/methods/guided/smallest_set.h"
#include "core/explain/methods/table.h"

namespace pith::explain {
namespace {

// About the share of a pass that special and protected tokens take, which no mask saves.
constexpr double kUsualFixedShare = 0.2;

// What a merit is worth: its probability, and a little for the log-odds themselves. Those count
// more below zero, where they are the only sign that a search is on its way to a flip.
double Value(Head head, double merit) {
  constexpr double kSlopeBelow = 0.05;
  constexpr double kSlopeAbove = 0.001;
  return Probability(head, merit) + merit * (merit < 0 ? kSlopeBelow : kSlopeAbove);
}

class LevelsSearch final : public MetricSearch {
 public:
  static constexpr int kMostRandom = 192;  // In the first round.

  LevelsSearch(const Problem& problem, const Outset& outset) : MetricSearch(problem, outset, 1) {
    for (int level = 0; level < problem.levels(); ++level) {
      const Size blank{.cell = {.metric = metric_, .level = level}, .watch = StallWatch(problem)};
      ++sizes_.try_emplace(problem.sizes[level], blank).first->second.levels;
    }
    guide_.Record(MaskFor(metric_, Mask::All(problem.units)),
                  Merit(metric_, outset.whole.log_odds));
  }

  Sets Propose() override {
    if (!sizes_.begin()->second.cell.answered()) return Opening();
    std::vector<Guide::Goal> goals;
    for (const auto& [size, state] : sizes_) {
      if (!state.running()) continue;
      const double best = Value(problem_.scale(), Merit(metric_, state.cell.log_odds));
      const auto gain = [head = problem_.scale(), best, levels = state.levels](double merit) {
        return levels * std::max(Value(head, merit) - best, 0.0);
      };
      goals.push_back({{size, gain, PassCost(metric_, size, problem_.units, kUsualFixedShare)}});
    }
    Sets round = Suggest(goals, LeastGain());
    for (auto& [size, state] : sizes_) {
      if (round.sets.empty() && state.running()) state.cell.stop_reason = StopReason::kStalled;
    }
    return round;
  }

  void Review() override {
    for (auto& [size, state] : sizes_) {
      if (!state.running()) continue;
      if (guide_.Untried(size) == 0) {
        state.cell.stop_reason = StopReason::kExhausted;
      } else if (left_ == 0) {
        state.cell.stop_reason = StopReason::kBudget;
      } else if (state.watch.HasStalled(state.cell) || state.watch.CannotGain(state.cell)) {
        state.cell.stop_reason = StopReason::kStalled;
      }
    }
  }

  std::vector<Cell> Cells() const override {
    std::vector<Cell> cells;
    for (int level = 0; level < problem_.levels(); ++level) {
      Cell& cell = cells.emplace_back(sizes_.at(problem_.sizes[level]).cell);
      if (std::exchange(cell.level, level) != level) cell.evaluations = 0;
    }
    return cells;
  }

 private:
  struct Size {
    Cell cell;  // Of its first level.
    StallWatch watch;
    int levels = 0;

    bool running() const { return cell.stop_reason == StopReason::kRunning; }
  };

  // With early stopping, a set must promise a gain at the rate that it asks for. Value() pays for
  // log-odds too, and the surrogate hopes for more than it finds, so the rate is raised.
  double LeastGain() const {
    constexpr double kOptimism = 8;
    const std::optional<EarlyStopping>& rule = problem_.early_stopping;
    return rule ? kOptimism * rule->min_gain * problem_.cost_per_mask / rule->patience : 0;
  }

  // The ranked sets. A large budget that is all to be spent also pays for random ones, which show
  // what every unit does, and so where the gradient is wrong.
  Sets Opening() const {
    constexpr int kSmallBudget = 128;
    constexpr int kParts = 3;
    const std::vector<int> ranking = RankUnits(importances_);
    Sets round{.required = static_cast<int>(sizes_.size())};
    for (const auto& [size, state] : sizes_) round.sets.push_back(FirstUnits(ranking, size));
    if (problem_.early_stopping) return round;
    const int each = std::clamp((left_ - kSmallBudget) / kParts, 0, kMostRandom) / round.required;
    Random random(problem_.seed, {static_cast<std::uint32_t>(metric_), /*opening=*/1});
    SetSampler sampler(problem_.units);
    for (int draw = 0; draw < each; ++draw) {
      for (const auto& [size, state] : sizes_) {
        Mask set = sampler.Draw(size, random);
        if (std::ranges::count(round.sets, set) == 0) round.sets.push_back(std::move(set));
      }
    }
    return round;
  }

  bool Take(const Mask& set, const Score& score) override {
    guide_.Record(set, Merit(metric_, score.log_odds));
    Cell& cell = sizes_.at(set.Count()).cell;
    cell.evaluations += problem_.cost_per_mask;
    return cell.Offer(MaskFor(metric_, set), score.log_odds);
  }

  std::map<int, Size> sizes_;
};

Cost GuidedSearchCost(const Problem& problem, const OptionValues& /*options*/) {
  if (!problem.smallest) return OneMaskPerLevel(problem);
  return {problem.cost_per_mask, "a set has to be scored", "choose another Replace function"};
}

std::int64_t GuidedSearchBytes(const Problem& problem, const OptionValues& /*options*/) {
  const int sizes = problem.smallest ? kMostSmallerSizes : problem.levels();
  const int masks = problem.masks_per_metric();
  const int widest = std::min(masks, sizes + LevelsSearch::kMostRandom);
  return std::ssize(problem.metrics) * (Guide::Bytes(problem.units, masks, sizes) +
                                        RoundBytes(problem.units, problem.labels, widest)) +
         ProbeBytes(problem.units, problem.labels, 1);
}

std::unique_ptr<Method> ConstructGuidedSearch(const Problem& problem,
                                              const OptionValues& /*options*/) {
  if (problem.smallest) return SearchSmallest(problem);
  const std::set<int> sizes(problem.sizes.begin(), problem.sizes.end());
  int all = 0;
  for (const int size : sizes) all += CountSets(problem.units, size, kMaxBudget + 1);
  return SearchMetrics(problem, static_cast<int>(sizes.size()), all,
                       [](const Problem& same, const Outset& outset) {
                         return std::make_unique<LevelsSearch>(same, outset);
                       });
}

}  // namespace

constinit const MethodInfo kGuidedSearch = {
    .name = "guided_search",
    .needs = {.gradients = true},
    .stops_early = true,
    .finds_smallest = true,
    .drafts = true,
    .spends_budget = true,
    .cost = GuidedSearchCost,
    .host_bytes = GuidedSearchBytes,
    .construct = ConstructGuidedSearch,
};

}  // namespace pith::explain
