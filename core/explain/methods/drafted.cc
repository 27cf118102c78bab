#include "core/explain/methods/drafted.h"

#include <utility>
#include <vector>

#include "core/explain/level.h"

namespace pith::explain {
namespace {

constexpr int kFinalists = 2;  // For each level.

class DraftedSearch final : public Method {
 public:
  DraftedSearch(Problem problem, std::unique_ptr<Method> search)
      : problem_(std::move(problem)), search_(std::move(search)) {}

  Proposal Propose(bool late) override {
    if (!finalists_.empty()) return {};
    Proposal proposal = search_->Propose(late);
    proposal.draft = true;
    return proposal.size() > 0 ? proposal : ProposeFinalists(late);
  }

  void Begin(const Score& whole) override { search_->Begin(whole); }

  bool Observe(std::span<const Score> scores) override {
    if (finalists_.empty()) {
      search_->Observe(scores);
      return false;
    }
    for (std::size_t i = 0; i < scores.size(); ++i) {
      Cell& cell = cells_[finalists_[i].cell];
      cell.evaluations += problem_.cost_per_mask;
      cell.Offer(finalists_[i].mask, scores[i].log_odds);
    }
    for (Cell& cell : cells_) {
      // To have tried every set on the draft proves nothing.
      const int sets = CountSets(problem_.units, cell.set.Count(), kFinalists + 1);
      if (cell.stop_reason == StopReason::kExhausted && sets > (cell.runner_up ? 2 : 1)) {
        cell.stop_reason = StopReason::kComplete;
      }
    }
    return true;
  }

  std::vector<Cell> Cells() const override { return cells_; }
  std::int64_t SharedEvaluations(int metric) const override {
    return search_->SharedEvaluations(metric);
  }
  std::vector<Salience> Saliences() const override { return search_->Saliences(); }

 private:
  struct Finalist {
    std::size_t cell = 0;
    Mask mask;
  };

  // Whether the draft's usual error could hide a gain that matters.
  bool CouldWin(const Cell& cell, const ScoredSet& runner_up) const {
    constexpr double kLeastGain = 0.005;
    const double best = Merit(cell.metric, cell.log_odds);
    const double hope = Merit(cell.metric, runner_up.log_odds) + kDraftError;
    return Probability(problem_.scale(), hope) - Probability(problem_.scale(), best) > kLeastGain;
  }

  Proposal ProposeFinalists(bool late) {
    const std::vector<Cell> drafted = search_->Cells();
    for (const Cell& cell : drafted) {
      finalists_.push_back({cells_.size(), MaskFor(cell.metric, cell.set)});
      Cell& exact = cells_.emplace_back();
      exact.metric = cell.metric;
      exact.level = cell.level;
      exact.evaluations = cell.evaluations;
      exact.stop_reason = cell.stop_reason;
    }
    for (std::size_t i = 0; i < drafted.size() && !late; ++i) {
      const Cell& cell = drafted[i];
      if (cell.runner_up && CouldWin(cell, *cell.runner_up)) {
        finalists_.push_back({i, MaskFor(cell.metric, cell.runner_up->set)});
      }
    }
    Proposal proposal{.required = static_cast<int>(cells_.size())};
    for (const Finalist& finalist : finalists_) proposal.masks.push_back(finalist.mask);
    return proposal;
  }

  Problem problem_;
  std::unique_ptr<Method> search_;
  // Both are empty until the search has ended.
  std::vector<Cell> cells_;
  std::vector<Finalist> finalists_;
};

}  // namespace

Problem LessFinalists(Problem problem) {
  problem.budget_per_metric -= kFinalists * problem.scoring_cost();
  return problem;
}

std::unique_ptr<Method> Drafted(const Problem& problem, std::unique_ptr<Method> search) {
  return std::make_unique<DraftedSearch>(problem, std::move(search));
}

}  // namespace pith::explain
