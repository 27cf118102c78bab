// Parallel Local Search, from Hase, Xie and Bansal (NeurIPS 2021). docs/methods.md gives the steps.
#include <algorithm>

#include "core/explain/level.h"
#include "core/explain/methods/common/cell_search.h"
#include "core/explain/methods/common/sets.h"
#include "core/explain/methods/table.h"

namespace pith::explain {
namespace {

// For a cell with more sets than its budget.
class HillClimbs final : public CellSearch {
 public:
  HillClimbs(const Problem& problem, const Cell& blank, int climbs)
      : CellSearch(blank),
        size_(problem.sizes[blank.level]),
        left_(problem.masks_per_level()),
        width_(climbs),
        random_(CellStream(problem, blank)),
        unseen_(problem.units, size_, left_) {}

  std::vector<Mask> Propose(bool /*late*/) override {
    std::vector<Mask> masks(std::min(width_, left_));
    for (std::size_t i = 0; i < masks.size(); ++i) {
      masks[i] = MaskFor(cell_.metric,
                         climbs_.empty() ? unseen_.Draw(random_) : WalkToUnseen(climbs_[i].set));
    }
    return masks;
  }

  bool Observe(int index, const Mask& mask, const Score& score) override {
    if (index == std::ssize(climbs_)) {
      climbs_.push_back({MaskFor(cell_.metric, mask), score.log_odds});
    } else if (IsBetter(cell_.metric, score.log_odds, climbs_[index].log_odds)) {
      climbs_[index] = {MaskFor(cell_.metric, mask), score.log_odds};
    }
    if (--left_ == 0) cell_.stop_reason = StopReason::kBudget;
    return cell_.Offer(mask, score.log_odds);
  }

 private:
  static constexpr int kMaxFailedMoves = 100;

  struct Climb {
    Mask set;
    double log_odds = 0;
  };

  // Each failed move continues from the rejected set, so the walk can leave a neighbourhood that
  // has been used up.
  Mask WalkToUnseen(Mask set) {
    for (int move = 0; move < kMaxFailedMoves; ++move) {
      const int member = set.Select(true, random_.Below(size_));
      const int outsider = set.Select(false, random_.Below(set.size() - size_));
      set.Flip(member);
      set.Flip(outsider);
      if (unseen_.Take(set)) return set;
    }
    return unseen_.Draw(random_);
  }

  int size_;
  int left_;   // Masks that the budget still pays for.
  int width_;  // Masks per round.
  Random random_;
  UnseenSets unseen_;
  std::vector<Climb> climbs_;
};

constexpr MethodOption kLocalSearchOptions[] = {
    {"climbs", 1, 1000, [](const Problem&) { return 10.0; }}};

Cost ParallelLocalSearchCost(const Problem& problem, const OptionValues& /*options*/) {
  return OneMaskPerLevel(problem);
}

std::int64_t ParallelLocalSearchBytes(const Problem& problem, const OptionValues& options) {
  const auto climbs = std::min(static_cast<int>(options[0]), problem.masks_per_level());
  return ListBytes(problem) +
         2 * RoundBytes(problem.units, problem.labels, problem.cells() * climbs);
}

std::unique_ptr<Method> ConstructParallelLocalSearch(const Problem& problem,
                                                     const OptionValues& options) {
  const auto climbs = static_cast<int>(options[0]);
  const int limit = problem.masks_per_level();
  return SearchCells(problem, [&](const Cell& cell) -> std::unique_ptr<CellSearch> {
    if (CountSets(problem.units, problem.sizes[cell.level], limit + 1) <= limit) {
      return TryInOrder(problem, cell, RandomSets(problem, cell, limit));
    }
    return std::make_unique<HillClimbs>(problem, cell, climbs);
  });
}

}  // namespace

constinit const MethodInfo kParallelLocalSearch = {
    .name = "parallel_local_search",
    .stops_early = true,
    .drafts = true,
    .spends_budget = true,
    .options = kLocalSearchOptions,
    .cost = ParallelLocalSearchCost,
    .host_bytes = ParallelLocalSearchBytes,
    .construct = ConstructParallelLocalSearch,
};

}  // namespace pith::explain
