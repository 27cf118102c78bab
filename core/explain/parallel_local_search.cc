#include "core/explain/parallel_local_search.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include <absl/container/flat_hash_set.h>

#include "core/base/error.h"
#include "core/base/random.h"
#include "core/explain/level.h"

namespace pith::explain {
namespace {

constexpr int kMaxFailedMoves = 100;
// Enumerated sets do not depend on scores, so they go out in wider rounds than the climbs' moves.
constexpr int kEnumeratedPerRound = 64;

std::vector<Mask> EverySet(int units, int size) {
  std::vector<char> members(units, 0);
  std::fill_n(members.begin(), size, 1);
  std::vector<Mask> sets;
  do {
    Mask& set = sets.emplace_back(Mask::None(units));
    for (int unit = 0; unit < units; ++unit) {
      if (members[unit] != 0) set.Set(unit);
    }
  } while (std::ranges::prev_permutation(members).found);
  return sets;
}

// The search of one metric at one level.
class CellSearch {
 public:
  CellSearch(const Problem& problem, Metric metric, int level, int climbs)
      : best_{.metric = metric, .level = level},
        size_(problem.sizes[level]),
        budget_(problem.budget_per_metric / static_cast<int>(problem.sizes.size())),
        width_(climbs),
        random_(problem.seed,
                {static_cast<std::uint32_t>(metric), static_cast<std::uint32_t>(level)}),
        units_(problem.units) {
    std::iota(units_.begin(), units_.end(), 0);
    if (CountSets(problem.units, size_, budget_ + 1) <= budget_) {
      every_set_ = EverySet(problem.units, size_);
      budget_ = static_cast<int>(every_set_.size());
      width_ = kEnumeratedPerRound;
      random_.ShuffleFront<Mask>(every_set_, budget_);
    }
  }

  const Cell& best() const { return best_; }
  const std::vector<Mask>& proposals() const { return proposals_; }

  void Propose() {
    proposals_.clear();
    const int count = std::min(width_, budget_ - best_.evaluations);
    for (int i = 0; i < count; ++i) {
      if (!every_set_.empty()) {
        proposals_.push_back(every_set_[best_.evaluations + i]);
      } else {
        proposals_.push_back(climbs_.empty() ? DrawUnseen() : WalkToUnseen(climbs_[i].set));
      }
    }
  }

  // Takes the score of proposals()[index]; a round's are taken in order. Returns whether it is the
  // best so far.
  bool Observe(int index, double log_odds) {
    const Mask& set = proposals_[index];
    if (index == std::ssize(climbs_)) {
      climbs_.push_back({set, log_odds});
    } else if (IsBetter(best_.metric, log_odds, climbs_[index].log_odds)) {
      climbs_[index] = {set, log_odds};
    }
    const bool improved =
        best_.evaluations == 0 || IsBetter(best_.metric, log_odds, best_.log_odds);
    if (improved) {
      best_.set = set;
      best_.log_odds = log_odds;
    }
    if (++best_.evaluations == budget_) {
      best_.stop_reason = every_set_.empty() ? StopReason::kBudget : StopReason::kExhausted;
    }
    return improved;
  }

 private:
  struct Climb {
    Mask set;
    double log_odds = 0;
  };

  // Ends because there are more sets than the budget.
  Mask DrawUnseen() {
    while (true) {
      random_.ShuffleFront<int>(units_, size_);
      Mask set = Mask::None(static_cast<int>(units_.size()));
      for (int i = 0; i < size_; ++i) set.Set(units_[i]);
      if (seen_.insert(set).second) return set;
    }
  }

  // Each failed move continues from the rejected set, so the walk can leave a neighbourhood that
  // has been used up.
  Mask WalkToUnseen(Mask set) {
    for (int move = 0; move < kMaxFailedMoves; ++move) {
      const int member = set.Select(true, random_.Below(size_));
      const int outsider = set.Select(false, random_.Below(set.size() - size_));
      set.Flip(member);
      set.Flip(outsider);
      if (seen_.insert(set).second) return set;
    }
    return DrawUnseen();
  }

  Cell best_;
  int size_;
  int budget_;
  int width_;  // Proposals per round.
  Random random_;
  std::vector<int> units_;       // Every unit, in the order that the last draw left them.
  std::vector<Mask> every_set_;  // Empty unless they all fit the budget.
  std::vector<Climb> climbs_;
  std::vector<Mask> proposals_;
  absl::flat_hash_set<Mask> seen_;
};

class ParallelLocalSearch final : public Method {
 public:
  ParallelLocalSearch(const Problem& problem, int climbs) {
    cells_.reserve(problem.metrics.size() * problem.sizes.size());
    for (const Metric metric : problem.metrics) {
      for (int level = 0; level < std::ssize(problem.sizes); ++level) {
        cells_.emplace_back(problem, metric, level, climbs);
      }
    }
  }

  // The cells are interleaved, so that a round cut short by a deadline serves them evenly.
  Proposal Propose() override {
    std::size_t widest = 0;
    for (CellSearch& cell : cells_) {
      cell.Propose();
      widest = std::max(widest, cell.proposals().size());
    }
    Proposal proposal;
    if (cells_.front().best().evaluations == 0) proposal.required = std::ssize(cells_);
    proposal.masks.reserve(widest * cells_.size());
    origins_.clear();
    for (std::size_t index = 0; index < widest; ++index) {
      for (CellSearch& cell : cells_) {
        if (index >= cell.proposals().size()) continue;
        proposal.masks.push_back(MaskFor(cell.best().metric, cell.proposals()[index]));
        origins_.emplace_back(&cell, static_cast<int>(index));
      }
    }
    return proposal;
  }

  bool Observe(std::span<const double> log_odds) override {
    bool improved = false;
    for (std::size_t i = 0; i < log_odds.size(); ++i) {
      const auto [cell, index] = origins_[i];
      improved |= cell->Observe(index, log_odds[i]);
    }
    return improved;
  }

  std::vector<Cell> Cells() const override {
    std::vector<Cell> cells;
    cells.reserve(cells_.size());
    for (const CellSearch& cell : cells_) cells.push_back(cell.best());
    return cells;
  }

 private:
  std::vector<CellSearch> cells_;
  std::vector<std::pair<CellSearch*, int>> origins_;  // Of each mask in the open round.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Method>> MakeParallelLocalSearch(const Problem& problem,
                                                                int climbs) {
  const int levels = static_cast<int>(problem.sizes.size());
  if (problem.budget_per_metric < levels) {
    return InvalidArgument(
        "BUDGET_TOO_SMALL",
        Cat("budget_per_metric is ", problem.budget_per_metric, " but each of the ", levels,
            " levels needs an evaluation. Raise it to at least ", levels,
            " or ask for fewer levels."),
        {{"budget_per_metric", problem.budget_per_metric}, {"minimum", levels}});
  }
  return std::make_unique<ParallelLocalSearch>(problem, climbs);
}

}  // namespace pith::explain
