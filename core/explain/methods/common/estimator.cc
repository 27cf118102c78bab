#include "core/explain/methods/common/estimator.h"

#include <utility>
#include <vector>

#include "core/explain/memory.h"
#include "core/explain/methods/common/salience.h"

namespace pith::explain {
namespace {

class EstimateThenTry : public Method {
 public:
  EstimateThenTry(Problem problem, std::unique_ptr<Estimator> estimator, SetsFromSalience sets)
      : problem_(std::move(problem)), estimator_(std::move(estimator)), sets_(std::move(sets)) {}

  Proposal Propose(bool late) override {
    if (search_ == nullptr) {
      if (!late && !estimator_->finished()) {
        Proposal proposal = estimator_->Propose();
        cost_ = proposal.probes.empty() ? problem_.cost_per_mask : kCostPerProbe;
        return proposal;
      }
      StartSearch();
    }
    return search_->Propose(late);
  }

  void Begin(const Score& whole) override { estimator_->Begin(whole); }

  bool Observe(std::span<const Score> scores) override {
    if (search_ != nullptr) return search_->Observe(scores);
    shared_ += std::ssize(scores) * cost_;
    estimator_->Observe(scores);
    return false;
  }

  std::vector<Cell> Cells() const override {
    return search_ == nullptr ? std::vector<Cell>() : search_->Cells();
  }

  std::int64_t SharedEvaluations(int /*metric*/) const override { return shared_; }

 protected:
  Problem problem_;
  Salience salience_;

 private:
  void StartSearch() {
    salience_ = estimator_->Estimate();
    search_ = SearchCells(problem_, [&](const Cell& cell) {
      SetList list = sets_(salience_.importances, problem_.sizes[cell.level]);
      if (!estimator_->finished() && list.ending != StopReason::kExhausted) {
        list.ending = StopReason::kDeadline;
      }
      return TryInOrder(problem_, cell, std::move(list));
    });
    estimator_.reset();
  }

  std::unique_ptr<Estimator> estimator_;  // Until search_ starts.
  SetsFromSalience sets_;
  std::unique_ptr<Method> search_;
  int cost_ = 0;  // Of each item in the estimator's open round.
  std::int64_t shared_ = 0;
};

class SalienceMethod final : public EstimateThenTry {
 public:
  using EstimateThenTry::EstimateThenTry;

  std::vector<Salience> Saliences() const override {
    std::vector<Salience> saliences;
    for (const Metric metric : problem_.metrics) saliences.emplace_back(salience_).metric = metric;
    return saliences;
  }
};

}  // namespace

std::unique_ptr<Method> ScoreSalience(const Problem& problem, std::unique_ptr<Estimator> estimator,
                                      StopReason ending) {
  return std::make_unique<SalienceMethod>(
      problem, std::move(estimator), [ending](std::span<const double> importances, int size) {
        return SetList{.ending = ending,
                       .next = [set = MostImportant(importances, size)] { return set; }};
      });
}

std::int64_t SalienceBytes(const Problem& problem) {
  return 64 * problem.units + 2 * RoundBytes(problem.units, problem.labels, problem.cells());
}

std::unique_ptr<Method> SearchBySalience(const Problem& problem,
                                         std::unique_ptr<Estimator> estimator,
                                         SetsFromSalience sets) {
  return std::make_unique<EstimateThenTry>(problem, std::move(estimator), std::move(sets));
}

}  // namespace pith::explain
