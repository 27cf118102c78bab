#include "core/explain/methods/ranked_first.h"

#include <utility>
#include <vector>

#include "core/explain/methods/table.h"

namespace pith::explain {
namespace {

// The faded gradient may have to be taken twice.
int RankedSetsCost(const Problem& problem) { return 2 * kCostPerProbe + problem.scoring_cost(); }

class RankedThenSearch final : public Method {
 public:
  RankedThenSearch(Problem problem, MakeSearch make, std::function<bool()> hurried)
      : problem_(std::move(problem)), make_(std::move(make)), hurried_(std::move(hurried)) {}

  Proposal Propose(bool late) override {
    if (ranked_ == nullptr && search_ == nullptr) {
      return {.masks = {Mask::All(problem_.units)}, .required = 1};
    }
    if (search_ == nullptr) {
      Proposal proposal = ranked_->Propose(late);
      if (proposal.size() > 0 || late) return proposal;
      search_ = Begun(make_(LessRankedSets(problem_)));
    }
    return search_->Propose(late);
  }

  void Begin(const Score& whole) override { whole_ = whole; }

  bool Observe(std::span<const Score> scores) override {
    if (search_ != nullptr) return search_->Observe(scores);
    if (ranked_ != nullptr) return ranked_->Observe(scores);
    if (hurried_()) {
      // With this budget, Guided Search ends with the ranked sets, or a few more.
      Problem opening = problem_;
      opening.budget_per_metric = RankedSetsCost(problem_);
      ranked_ = Begun(kGuidedSearch.construct(opening, {}));
    } else {
      search_ = Begun(make_(problem_));
    }
    return false;
  }

  std::vector<Cell> Cells() const override {
    std::vector<Cell> searched = search_ == nullptr ? std::vector<Cell>() : search_->Cells();
    if (ranked_ == nullptr) return searched;
    std::vector<Cell> cells = ranked_->Cells();
    for (std::size_t i = 0; i < cells.size(); ++i) {
      Cell& cell = cells[i];
      cell.stop_reason = searched.empty() ? StopReason::kRunning : searched[i].stop_reason;
      if (searched.empty() || !searched[i].answered()) continue;
      cell.evaluations += searched[i].evaluations;
      cell.Offer(MaskFor(cell.metric, searched[i].set), searched[i].log_odds);
    }
    return cells;
  }

  std::int64_t SharedEvaluations(int metric) const override {
    return (ranked_ == nullptr ? 0 : ranked_->SharedEvaluations(metric)) +
           (search_ == nullptr ? 0 : search_->SharedEvaluations(metric));
  }

 private:
  std::unique_ptr<Method> Begun(std::unique_ptr<Method> method) const {
    method->Begin(whole_);
    return method;
  }

  Problem problem_;
  MakeSearch make_;
  std::function<bool()> hurried_;
  Score whole_;
  std::unique_ptr<Method> ranked_;  // Only if hurried.
  std::unique_ptr<Method> search_;
};

}  // namespace

Problem LessRankedSets(Problem problem) {
  problem.budget_per_metric -= RankedSetsCost(problem);
  return problem;
}

std::unique_ptr<Method> RankedFirst(const Problem& problem, MakeSearch make,
                                    std::function<bool()> hurried) {
  return std::make_unique<RankedThenSearch>(problem, std::move(make), std::move(hurried));
}

}  // namespace pith::explain
