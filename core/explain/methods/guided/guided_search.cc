// Guided Search works on a metric's levels together: every score informs the proposals at all of
// them, and each round goes mostly to the levels whose probability can still move. Levels of one
// size share one search, which is charged to the first. docs/methods.md gives the steps.
#include <algorithm>
#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include "core/explain/methods/common/cell_search.h"
#include "core/explain/methods/common/stall.h"
#include "core/explain/methods/guided/metric_search.h"
#include "core/explain/methods/guided/smallest_set.h"
#include "core/explain/methods/table.h"

namespace pith::explain {
namespace {

class LevelsSearch final : public MetricSearch {
 public:
  LevelsSearch(const Problem& problem, Metric metric) : MetricSearch(problem, metric) {
    for (int level = 0; level < problem.levels(); ++level) {
      const Size blank{.cell = {.metric = metric, .level = level}, .watch = StallWatch(problem)};
      ++sizes_.try_emplace(problem.sizes[level], blank).first->second.levels;
    }
  }

  int required() const override { return static_cast<int>(sizes_.size()); }

  std::vector<Mask> Propose() override {
    const bool opening = !sizes_.begin()->second.cell.answered();
    const std::map<int, int> quotas = opening ? std::map<int, int>() : ShareOut(Width());
    std::vector<std::vector<Mask>> lists;
    for (const auto& [size, state] : sizes_) {
      if (opening) {
        lists.push_back(guide_.Open(size, OpeningSets(required())));
      } else if (quotas.contains(size)) {
        lists.push_back(guide_.Suggest(size, quotas.at(size), Exploration()));
      }
    }
    // The sizes are interleaved, in case a deadline cuts the round short.
    std::vector<Mask> sets;
    for (std::size_t index = 0; !lists.empty(); ++index) {
      std::erase_if(lists, [&](const std::vector<Mask>& list) { return index >= list.size(); });
      for (const std::vector<Mask>& list : lists) sets.push_back(list[index]);
    }
    return sets;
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
    double credit = 0;  // Its share of the rounds so far, less the sets that it got.

    bool running() const { return cell.stop_reason == StopReason::kRunning; }
  };

  bool Take(const Mask& set, const Score& score) override {
    Cell& cell = sizes_.at(set.Count()).cell;
    cell.evaluations += problem_.cost_per_mask;
    if (cell.answered() && !IsBetter(metric_, score.log_odds, cell.log_odds)) return false;
    cell.set = set;
    cell.log_odds = score.log_odds;
    return true;
  }

  void Review() override {
    for (auto& [size, state] : sizes_) {
      if (!state.running()) continue;
      if (guide_.IsExhausted(size)) {
        state.cell.stop_reason = StopReason::kExhausted;
      } else if (left_ == 0) {
        state.cell.stop_reason = StopReason::kBudget;
      } else if (state.watch.HasStalled(state.cell)) {
        state.cell.stop_reason = StopReason::kStalled;
      }
    }
  }

  // The square root of the mean score's gain if this size's best merit rose by its spread.
  double Potential(int size, const Size& state) const {
    const double best = Merit(metric_, state.cell.log_odds);
    const double gain =
        Probability(problem_.head, best + guide_.Spread(size)) - Probability(problem_.head, best);
    return std::sqrt(state.levels * std::max(gain, 1e-300));
  }

  // How many of `width` sets each size gets, if any.
  std::map<int, int> ShareOut(int width) {
    // The part of a round that is split evenly, since a level that looks settled may not be.
    constexpr double kEvenShare = 0.375;
    std::map<int, double> potentials;
    double total = 0;
    for (const auto& [size, state] : sizes_) {
      if (state.running()) total += potentials[size] = Potential(size, state);
    }
    std::map<int, int> room;
    for (const auto& [size, potential] : potentials) {
      sizes_.at(size).credit += width * ((1 - kEvenShare) * potential / total +
                                         kEvenShare / static_cast<double>(potentials.size()));
      room[size] = guide_.Untried(size);
    }
    std::map<int, int> quotas;
    for (int given = 0; given < width && !room.empty(); ++given) {
      const auto next = std::ranges::max_element(
          room, {}, [&](const auto& entry) { return sizes_.at(entry.first).credit; });
      --sizes_.at(next->first).credit;
      if (++quotas[next->first] == next->second) room.erase(next);
    }
    return quotas;
  }

  std::map<int, Size> sizes_;
};

Cost GuidedSearchCost(const Problem& problem, const OptionValues& /*options*/) {
  if (!problem.smallest) return OneMaskPerLevel(problem);
  return {problem.cost_per_mask, "a set has to be scored", "choose another Replace function"};
}

std::unique_ptr<Method> ConstructGuidedSearch(const Problem& problem,
                                              const OptionValues& /*options*/) {
  return SearchMetrics(problem, [&](Metric metric) -> std::unique_ptr<MetricSearch> {
    if (problem.smallest) return MakeSmallestSearch(problem, metric);
    return std::make_unique<LevelsSearch>(problem, metric);
  });
}

}  // namespace

constinit const MethodInfo kGuidedSearch = {
    .name = "guided_search",
    .stops_early = true,
    .finds_smallest = true,
    .cost = GuidedSearchCost,
    .construct = ConstructGuidedSearch,
};

}  // namespace pith::explain
