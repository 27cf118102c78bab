#include "core/explain/methods/common/cell_search.h"

#include <algorithm>
#include <utility>

#include "core/base/strings.h"
#include "core/explain/level.h"
#include "core/explain/memory.h"
#include "core/explain/methods/common/sets.h"
#include "core/explain/methods/common/stall.h"

namespace pith::explain {
namespace {

class InterleavedSearches final : public Method {
 public:
  InterleavedSearches(const Problem& problem, std::vector<std::unique_ptr<CellSearch>> searches,
                      Passes passes)
      : searches_(std::move(searches)),
        watches_(searches_.size(), StallWatch(problem)),
        masks_(searches_.size()),
        passes_(passes),
        cost_per_mask_(problem.cost_per_mask) {}

  // The cells are interleaved, so that a round cut short by a deadline serves them evenly.
  Proposal Propose(bool late) override {
    if (late) passes_ = Passes::kForward;
    Proposal proposal;
    int widest = 0;
    for (int search = 0; search < std::ssize(searches_); ++search) {
      const Cell& cell = searches_[search]->cell();
      std::vector<Mask>& masks = masks_[search];
      masks.clear();
      if (cell.stop_reason != StopReason::kRunning || (late && cell.answered())) continue;
      masks = searches_[search]->Propose(late);
      if (late) masks.resize(1);
      widest = std::max(widest, static_cast<int>(masks.size()));
    }
    origins_.clear();
    if (passes_ == Passes::kForward) proposal.masks.reserve(widest * searches_.size());
    for (int index = 0; index < widest; ++index) {
      for (int search = 0; search < std::ssize(searches_); ++search) {
        if (index >= std::ssize(masks_[search])) continue;
        origins_.emplace_back(search, index);
        if (passes_ != Passes::kForward) {
          proposal.probes.push_back({.mask = masks_[search][index]});
          continue;
        }
        proposal.masks.push_back(masks_[search][index]);
        if (index == 0 && !searches_[search]->cell().answered())
          proposal.required = proposal.size();
      }
    }
    return proposal;
  }

  bool Observe(std::span<const Score> scores) override {
    bool changed = false;
    for (std::size_t i = 0; i < scores.size(); ++i) {
      const auto [search, index] = origins_[i];
      searches_[search]->Charge(passes_ == Passes::kForward ? cost_per_mask_ : kCostPerProbe);
      changed |= searches_[search]->Observe(index, masks_[search][index], scores[i]);
    }
    for (std::size_t search = 0; search < searches_.size(); ++search) {
      const Cell& cell = searches_[search]->cell();
      if (cell.stop_reason != StopReason::kRunning || !cell.answered()) continue;
      if (watches_[search].HasStalled(cell)) searches_[search]->Stop(StopReason::kStalled);
    }
    return changed;
  }

  std::vector<Cell> Cells() const override {
    std::vector<Cell> cells;
    cells.reserve(searches_.size());
    for (const auto& search : searches_) cells.push_back(search->cell());
    return cells;
  }

 private:
  std::vector<std::unique_ptr<CellSearch>> searches_;
  std::vector<StallWatch> watches_;
  std::vector<std::vector<Mask>> masks_;      // Each search's part of the open round.
  std::vector<std::pair<int, int>> origins_;  // Where each mask of that round is in masks_.
  Passes passes_;
  int cost_per_mask_;
};

class ListSearch final : public CellSearch {
 public:
  // Masks in a round. Wide rounds fill batches better, and narrow ones make a finer trace
  // and an earlier stop.
  static constexpr int kNarrow = 10;
  static constexpr int kWide = 64;
  static constexpr int kPerMetric = 256;

  ListSearch(const Problem& problem, const Cell& blank, SetList list)
      : CellSearch(blank),
        list_(std::move(list)),
        width_(problem.trace || problem.early_stopping
                   ? kNarrow
                   : std::clamp(kPerMetric / problem.levels(), kNarrow, kWide)) {}

  std::vector<Mask> Propose(bool /*late*/) override {
    std::vector<Mask> masks(std::min(width_, list_.count - scored_));
    for (Mask& mask : masks) mask = MaskFor(cell_.metric, list_.next());
    return masks;
  }

  bool Observe(int /*index*/, const Mask& mask, const Score& score) override {
    if (++scored_ == list_.count) cell_.stop_reason = list_.ending;
    return cell_.Offer(mask, score.log_odds);
  }

 private:
  SetList list_;
  int width_;
  int scored_ = 0;
};

}  // namespace

Random CellStream(const Problem& problem, const Cell& cell) {
  return Random(problem.seed,
                {static_cast<std::uint32_t>(cell.metric), static_cast<std::uint32_t>(cell.level)});
}

std::unique_ptr<Method> SearchCells(
    const Problem& problem, absl::FunctionRef<std::unique_ptr<CellSearch>(const Cell&)> make,
    Passes passes) {
  std::vector<std::unique_ptr<CellSearch>> searches;
  for (const Metric metric : problem.metrics) {
    for (int level = 0; level < problem.levels(); ++level) {
      searches.push_back(make({.metric = metric, .level = level}));
    }
  }
  return std::make_unique<InterleavedSearches>(problem, std::move(searches), passes);
}

SetList ListUpTo(int limit, int units, int size) {
  const int sets = CountSets(units, size, limit + 1);
  return {.count = std::min(sets, limit),
          .ending = sets <= limit ? StopReason::kExhausted : StopReason::kBudget};
}

SetList RandomSets(const Problem& problem, const Cell& cell, int limit) {
  const int size = problem.sizes[cell.level];
  SetList list = ListUpTo(limit, problem.units, size);
  Random random = CellStream(problem, cell);

  // Drawing until a set is new is quick only while most sets are.
  const int count = CountSets(problem.units, size, 2 * limit);
  if (count == 2 * limit) {
    list.next = [random, unseen = UnseenSets(problem.units, size, limit)]() mutable {
      return unseen.Draw(random);
    };
    return list;
  }
  std::vector<Mask> sets(count);
  SetEnumerator enumerator(problem.units, size);
  for (Mask& set : sets) set = enumerator.Next();
  random.ShuffleFront<Mask>(sets, list.count);
  list.next = [shuffled = std::move(sets), taken = 0]() mutable { return shuffled[taken++]; };
  return list;
}

std::unique_ptr<CellSearch> TryInOrder(const Problem& problem, const Cell& blank, SetList list) {
  return std::make_unique<ListSearch>(problem, blank, std::move(list));
}

std::int64_t CellBytes(const Problem& problem) {
  constexpr int kRandomStream = 4096;
  const int width = std::min(ListSearch::kWide, problem.masks_per_level());
  return problem.cells() * (kRandomStream + 8 * problem.units) +
         RoundBytes(problem.units, problem.labels, problem.cells() * width);
}

std::int64_t ListBytes(const Problem& problem) {
  const int sets = 2 * problem.masks_per_level();
  return CellBytes(problem) + problem.cells() * sets * MaskBytes(problem.units);
}

Cost OneMaskPerLevel(const Problem& problem) {
  return {problem.scoring_cost(),
          Cat("each of the ", problem.levels(), " levels needs ",
              problem.cost_per_mask == 1 ? "an evaluation" : "a mask scored")};
}

}  // namespace pith::explain
