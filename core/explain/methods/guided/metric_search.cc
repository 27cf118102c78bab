#include "core/explain/methods/guided/metric_search.h"

#include <algorithm>
#include <utility>

namespace pith::explain {
namespace {

// The opening takes one part in this many of the budget, and the other rounds share the rest.
constexpr int kOpeningParts = 6;
constexpr int kRounds = 16;
constexpr int kNarrowestRound = 8;
constexpr int kWidestRound = Surrogate::kCapacity / 2;

int OpeningBudget(const Problem& problem) {
  return std::min(problem.masks_per_metric() / kOpeningParts, Surrogate::kCapacity);
}

class InterleavedMetrics final : public Method {
 public:
  explicit InterleavedMetrics(std::vector<std::unique_ptr<MetricSearch>> searches)
      : searches_(std::move(searches)), sets_(searches_.size()) {}

  // The metrics are interleaved, so that a round cut short by a deadline serves them evenly.
  Proposal Propose(bool late) override {
    Proposal proposal;
    if (late) return proposal;
    std::size_t widest = 0;
    for (std::size_t search = 0; search < searches_.size(); ++search) {
      sets_[search] = searches_[search]->Propose();
      widest = std::max(widest, sets_[search].size());
    }
    origins_.clear();
    for (std::size_t index = 0; index < widest; ++index) {
      for (std::size_t search = 0; search < searches_.size(); ++search) {
        if (index >= sets_[search].size()) continue;
        origins_.emplace_back(search, index);
        proposal.masks.push_back(MaskFor(searches_[search]->metric(), sets_[search][index]));
        if (!begun_ && std::cmp_less(index, searches_[search]->required())) {
          proposal.required = proposal.size();
        }
      }
    }
    return proposal;
  }

  void Begin(const Score& whole) override {
    for (const auto& search : searches_) search->Begin(whole);
  }

  bool Observe(std::span<const Score> scores) override {
    bool changed = !std::exchange(begun_, true);
    for (std::size_t i = 0; i < scores.size(); ++i) {
      const auto [search, index] = origins_[i];
      changed |= searches_[search]->Observe(sets_[search][index], scores[i]);
    }
    for (const auto& [search, index] : std::span(origins_).first(scores.size())) {
      if (index == 0) searches_[search]->EndRound();
    }
    return changed;
  }

  std::vector<Cell> Cells() const override {
    std::vector<Cell> cells;
    for (const auto& search : searches_) {
      const std::vector<Cell> own = search->Cells();
      cells.insert(cells.end(), own.begin(), own.end());
    }
    return cells;
  }

  std::vector<Salience> Saliences() const override {
    std::vector<Salience> saliences;
    saliences.reserve(searches_.size());
    for (const auto& search : searches_) saliences.push_back(search->GetSalience());
    return saliences;
  }

 private:
  std::vector<std::unique_ptr<MetricSearch>> searches_;
  std::vector<std::vector<Mask>> sets_;  // Each search's part of the open round.
  std::vector<std::pair<std::size_t, std::size_t>> origins_;  // Where each mask is in sets_.
  bool begun_ = false;
};

}  // namespace

MetricSearch::MetricSearch(const Problem& problem, Metric metric)
    : problem_(problem),
      metric_(metric),
      guide_(problem, metric),
      left_(problem.masks_per_metric()) {}

void MetricSearch::Begin(const Score& whole) {
  whole_ = whole.log_odds;
  Start(whole);
}

bool MetricSearch::Observe(const Mask& set, const Score& score) {
  --left_;
  guide_.Record(set, Merit(metric_, direction_ * score.log_odds));
  return Take(set, score);
}

Salience MetricSearch::GetSalience() const {
  Salience salience{metric_, guide_.Importances(Merit(metric_, direction_ * whole_))};
  for (double& importance : salience.importances) importance *= direction_;
  return salience;
}

void MetricSearch::EndRound() {
  guide_.Learn();
  Review();
}

int MetricSearch::OpeningSets(int sizes) const {
  return std::min(std::max(OpeningBudget(problem_) / sizes, 2), left_ / sizes);
}

int MetricSearch::Width() const {
  const int guided = problem_.masks_per_metric() - OpeningBudget(problem_);
  const int width = std::clamp(guided / kRounds + 1, kNarrowestRound, kWidestRound);
  // A few sets are not worth a round of their own.
  return left_ < std::min(width + width / 2, kWidestRound) ? left_ : width;
}

// The last two rounds explore less, since little budget is left to use what they find.
double MetricSearch::Exploration() const { return left_ > 2 * Width() ? 1 : 0.5; }

std::unique_ptr<Method> SearchMetrics(
    const Problem& problem, absl::FunctionRef<std::unique_ptr<MetricSearch>(Metric)> make) {
  std::vector<std::unique_ptr<MetricSearch>> searches;
  searches.reserve(problem.metrics.size());
  for (const Metric metric : problem.metrics) searches.push_back(make(metric));
  return std::make_unique<InterleavedMetrics>(std::move(searches));
}

}  // namespace pith::explain
