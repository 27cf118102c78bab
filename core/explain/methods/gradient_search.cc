// Gradient Search, from Hase, Xie and Bansal (NeurIPS 2021). docs/methods.md gives the steps.
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "core/base/random.h"
#include "core/base/strings.h"
#include "core/explain/methods/common/salience.h"
#include "core/explain/methods/table.h"

namespace pith::explain {
namespace {

constexpr int kStepsPerScoring = 20;

double Logistic(double x) { return Probability(Head::kSigmoid, x); }

// A distribution over sets, trained for one metric.
//
// Each unit has two logits, but only their difference is held. Their gradients are opposite, so
// Adam moves them by opposite amounts.
class LearnedMask {
 public:
  LearnedMask(const Problem& problem, Metric metric)
      : head_(problem.head),
        random_(problem.seed, {static_cast<std::uint32_t>(metric)}),
        scores_(problem.units),
        soft_(problem.units),
        mean_(problem.units),
        mean_square_(problem.units) {
    for (double& score : scores_) {
      score = random_.Normal();
      score -= random_.Normal();
    }
  }

  const std::vector<double>& scores() const { return scores_; }

  Mask DrawSet() {
    Mask set = Mask::None(static_cast<int>(scores_.size()));
    for (int unit = 0; unit < set.size(); ++unit) {
      const double in = scores_[unit] + random_.Gumbel();
      soft_[unit] = Logistic(in - random_.Gumbel());
      if (soft_[unit] > 0.5) set.Set(unit);
    }
    return set;
  }

  // Takes an Adam step, given the score of the last set's mask.
  void Learn(const Score& score) {
    const std::vector<double> gradient = ClippedGradient(score);
    ++steps_;
    const double mean_bias = 1 - std::pow(kBeta1, steps_);
    const double square_bias = 1 - std::pow(kBeta2, steps_);
    for (std::size_t unit = 0; unit < scores_.size(); ++unit) {
      mean_[unit] = std::lerp(gradient[unit], mean_[unit], kBeta1);
      mean_square_[unit] = std::lerp(gradient[unit] * gradient[unit], mean_square_[unit], kBeta2);
      scores_[unit] -= 2 * kRate * (mean_[unit] / mean_bias) /
                       (std::sqrt(mean_square_[unit] / square_bias) + kEpsilon);
    }
  }

 private:
  static constexpr double kWantedFraction = 0.05;
  static constexpr double kPenaltyWeight = 0.001 / 1.001;
  static constexpr double kMaxNorm = 10;
  static constexpr double kRate = 0.1;
  static constexpr double kBeta1 = 0.9;
  static constexpr double kBeta2 = 0.999;
  static constexpr double kEpsilon = 1e-8;

  // Comprehensiveness negates both the loss and the mask, so one formula serves both metrics.
  std::vector<double> ClippedGradient(const Score& score) const {
    std::vector<double> chances(scores_.size());
    double excess = -kWantedFraction * static_cast<double>(scores_.size());
    for (std::size_t unit = 0; unit < scores_.size(); ++unit) {
      excess += chances[unit] = Logistic(scores_[unit]);
    }
    const double slope = LossSlope(head_, score.log_odds);
    std::vector<double> gradient(scores_.size());
    double square_norm = 0;
    for (std::size_t unit = 0; unit < scores_.size(); ++unit) {
      const double task = slope * score.gradient[unit] * soft_[unit] * (1 - soft_[unit]);
      const double penalty = 2 * excess * chances[unit] * (1 - chances[unit]);
      gradient[unit] = std::lerp(task, penalty, kPenaltyWeight);
      square_norm += 2 * gradient[unit] * gradient[unit];
    }
    const double scale = kMaxNorm / std::max(kMaxNorm, std::sqrt(square_norm));
    for (double& value : gradient) value *= scale;
    return gradient;
  }

  Head head_;
  Random random_;
  std::vector<double> scores_;
  std::vector<double> soft_;  // The relaxed choices behind the last set.
  std::vector<double> mean_;
  std::vector<double> mean_square_;
  int steps_ = 0;
};

class GradientSearch final : public Method {
 public:
  GradientSearch(const Problem& problem, int scorings)
      : problem_(problem), scorings_left_(scorings) {
    for (const Metric metric : problem.metrics) {
      Run& run = runs_.emplace_back(Run{LearnedMask(problem, metric), {.metric = metric}});
      run.cells.resize(problem.levels());
      for (int level = 0; level < problem.levels(); ++level) {
        run.cells[level].metric = metric;
        run.cells[level].level = level;
      }
    }
  }

  Proposal Propose(bool late) override {
    const bool answered = runs_.front().cells.front().answered();
    if (scorings_left_ == 0 || (late && answered)) return {};
    if (late) steps_left_ = 0;

    Proposal proposal;
    for (Run& run : runs_) {
      const Metric metric = run.salience.metric;
      if (steps_left_ > 0) {
        proposal.probes.push_back({.mask = MaskFor(metric, run.mask.DrawSet())});
        continue;
      }
      for (const int size : problem_.sizes) {
        proposal.masks.push_back(MaskFor(metric, MostImportant(run.mask.scores(), size)));
      }
    }
    if (!answered) proposal.required = static_cast<int>(proposal.masks.size());
    // A scoring that the deadline brought forward does not use up the budget.
    if (steps_left_ == 0 && !late) --scorings_left_;
    return proposal;
  }

  bool Observe(std::span<const Score> scores) override {
    if (steps_left_ > 0) {
      --steps_left_;
      for (std::size_t i = 0; i < scores.size(); ++i) {
        runs_[i].mask.Learn(scores[i]);
        runs_[i].probe_cost += kCostPerProbe;
      }
      return false;
    }
    steps_left_ = kStepsPerScoring;
    bool improved = false;
    for (Run& run : runs_) {
      const std::size_t count = std::min(scores.size(), run.cells.size());
      improved |= ObserveScoring(run, scores.first(count));
      scores = scores.subspan(count);
    }
    return improved;
  }

  std::vector<Cell> Cells() const override {
    std::vector<Cell> cells;
    for (const Run& run : runs_) cells.insert(cells.end(), run.cells.begin(), run.cells.end());
    return cells;
  }

  std::int64_t SharedEvaluations(int metric) const override { return runs_[metric].probe_cost; }

  std::vector<Salience> Saliences() const override {
    std::vector<Salience> saliences;
    saliences.reserve(runs_.size());
    for (const Run& run : runs_) saliences.push_back(run.salience);
    return saliences;
  }

 private:
  // The work for one metric. Its salience, cells and total are those of its best scoring.
  struct Run {
    LearnedMask mask;
    Salience salience;
    std::vector<Cell> cells;
    double total_probability = 0;
    std::int64_t probe_cost = 0;
  };

  // A scoring that the deadline cut short is charged, but cannot be compared.
  bool ObserveScoring(Run& run, std::span<const Score> scores) const {
    double total = 0;
    for (std::size_t level = 0; level < scores.size(); ++level) {
      run.cells[level].evaluations += problem_.cost_per_mask;
      total += Probability(problem_.scale(), scores[level].log_odds);
    }
    if (scores.size() < run.cells.size()) return false;
    if (scorings_left_ == 0) {
      for (Cell& cell : run.cells) cell.stop_reason = StopReason::kBudget;
    }
    if (run.cells.front().answered() &&
        !IsBetter(run.salience.metric, total, run.total_probability)) {
      return false;
    }
    run.total_probability = total;
    run.salience.importances = run.mask.scores();
    for (Cell& cell : run.cells) {
      cell.set = MostImportant(run.salience.importances, problem_.sizes[cell.level]);
      cell.log_odds = scores[cell.level].log_odds;
    }
    return true;
  }

  Problem problem_;
  std::vector<Run> runs_;
  int scorings_left_;
  int steps_left_ = kStepsPerScoring;  // Until the next scoring.
};

int PassesPerScoring(const Problem& problem) {
  return kStepsPerScoring * kCostPerProbe + problem.scoring_cost();
}

Cost GradientSearchCost(const Problem& problem, const OptionValues& /*options*/) {
  return {PassesPerScoring(problem), Cat("Gradient Search needs 2 for each of ", kStepsPerScoring,
                                         " steps, and then a mask scored for each level")};
}

std::int64_t GradientSearchBytes(const Problem& problem, const OptionValues& /*options*/) {
  return std::ssize(problem.metrics) * 96 * problem.units +
         ProbeBytes(problem.units, problem.labels, 2) +
         RoundBytes(problem.units, problem.labels, problem.cells());
}

std::unique_ptr<Method> ConstructGradientSearch(const Problem& problem,
                                                const OptionValues& /*options*/) {
  return std::make_unique<GradientSearch>(problem,
                                          problem.budget_per_metric / PassesPerScoring(problem));
}

}  // namespace

constinit const MethodInfo kGradientSearch = {
    .name = "gradient_search",
    .needs = {.gradients = true, .attention_mask = true},
    .spends_budget = true,
    .cost = GradientSearchCost,
    .host_bytes = GradientSearchBytes,
    .construct = ConstructGradientSearch,
};

}  // namespace pith::explain
