#include "core/explain/methods/guided/metric_search.h"

#include <algorithm>
#include <utility>

#include "core/explain/methods/faded_gradient.h"

namespace pith::explain {
namespace {

constexpr int kRounds = 16;
constexpr int kNarrowestRound = 8;

std::vector<double> Times(std::span<const double> values, double factor) {
  std::vector<double> products(values.begin(), values.end());
  for (double& value : products) value *= factor;
  return products;
}

class InterleavedMetrics final : public Method {
 public:
  InterleavedMetrics(Problem problem, int probes, MakeMetricSearch make)
      : problem_(std::move(problem)), gradient_(problem_.units, probes), make_(std::move(make)) {}

  // The metrics are interleaved, so that a round cut short by a deadline serves them evenly.
  Proposal Propose(bool late) override {
    if (searches_.empty() && late && gradient_.taken() > 0) StartSearches();
    if (searches_.empty()) {
      if (!gradient_.finished()) return gradient_.Propose();
      // There is no gradient to take, and the searches need the whole input's score.
      return {.masks = {Mask::All(problem_.units)}, .required = 1};
    }
    Proposal proposal;
    if (late && opened_) return proposal;
    std::size_t widest = 0;
    for (std::size_t search = 0; search < searches_.size(); ++search) {
      rounds_[search] = searches_[search]->Propose();
      widest = std::max(widest, rounds_[search].sets.size());
    }
    origins_.clear();
    for (std::size_t index = 0; index < widest; ++index) {
      for (std::size_t search = 0; search < searches_.size(); ++search) {
        const auto& [sets, required] = rounds_[search];
        if (index >= sets.size()) continue;
        origins_.emplace_back(search, index);
        proposal.masks.push_back(MaskFor(searches_[search]->metric(), sets[index]));
        if (std::cmp_less(index, required)) proposal.required = proposal.size();
      }
    }
    return proposal;
  }

  void Begin(const Score& whole) override {
    whole_ = whole;
    gradient_.Begin(whole);
  }

  bool Observe(std::span<const Score> scores) override {
    if (searches_.empty()) {
      if (!gradient_.finished()) gradient_.Observe(scores);
      if (gradient_.finished()) StartSearches();
      return false;
    }
    bool changed = !std::exchange(opened_, true);
    for (std::size_t i = 0; i < scores.size(); ++i) {
      const auto [search, index] = origins_[i];
      changed |= searches_[search]->Observe(rounds_[search].sets[index], scores[i]);
    }
    for (const auto& [search, index] : std::span(origins_).first(scores.size())) {
      if (index == 0) searches_[search]->Review();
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

  std::int64_t SharedEvaluations(int /*metric*/) const override {
    return std::int64_t{kCostPerProbe} * gradient_.taken();
  }

  std::vector<Salience> Saliences() const override {
    std::vector<Salience> saliences;
    saliences.reserve(problem_.metrics.size());
    for (const Metric metric : problem_.metrics)
      saliences.emplace_back(gradient_.Estimate()).metric = metric;
    return saliences;
  }

 private:
  void StartSearches() {
    const auto masks = static_cast<int>(problem_.budget_per_metric - SharedEvaluations(0)) /
                       problem_.cost_per_mask;
    const std::vector<double> importances = gradient_.Estimate().importances;
    for (const Metric metric : problem_.metrics) {
      searches_.push_back(make_(problem_, {metric, whole_, importances, masks}));
    }
    rounds_.resize(searches_.size());
  }

  Problem problem_;
  FadedGradient gradient_;
  MakeMetricSearch make_;
  Score whole_;
  std::vector<std::unique_ptr<MetricSearch>> searches_;
  std::vector<MetricSearch::Sets> rounds_;  // Each search's part of the open round.
  std::vector<std::pair<std::size_t, std::size_t>> origins_;  // Where each mask is in rounds_.
  bool opened_ = false;
};

}  // namespace

MetricSearch::MetricSearch(const Problem& problem, const Outset& outset, double direction)
    : problem_(problem),
      metric_(outset.metric),
      importances_(Times(outset.importances, direction)),
      guide_(metric_, importances_, problem.seed),
      left_(outset.masks) {}

bool MetricSearch::Observe(const Mask& set, const Score& score) {
  --left_;
  return Take(set, score);
}

MetricSearch::Sets MetricSearch::Suggest(std::span<const Guide::Goal> goals, double least_gain) {
  int width =
      std::clamp(problem_.masks_per_metric() / kRounds + 1, kNarrowestRound, Guide::kWidest);
  // A few sets are not worth a round of their own.
  if (left_ < std::min(width + width / 2, Guide::kWidest)) width = left_;
  return {Worthwhile(guide_.Suggest(goals, width), least_gain, 2 * least_gain)};
}

std::unique_ptr<Method> SearchMetrics(const Problem& problem, int least, int all,
                                      MakeMetricSearch make) {
  const int masks = problem.masks_per_metric() >= all ? all : least;
  const int probes = (problem.budget_per_metric - masks * problem.cost_per_mask) / kCostPerProbe;
  return std::make_unique<InterleavedMetrics>(problem, probes, std::move(make));
}

}  // namespace pith::explain
