#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <numbers>
#include <numeric>
#include <vector>

#include <absl/container/flat_hash_set.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/random.h"
#include "tests/core/explain/fake_model.h"
#include "tests/support/status.h"

namespace pith::explain {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using testing::FailsWith;

double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

TunedMethod WithSteps(double steps) { return {kIntegratedGradients, {steps}}; }

TEST(VanillaGradientTest, ScoresUnitsByTheGradientOfTheProbability) {
  const FakeModel model = Linear({2, -1, 0}, 0.5);
  const Outcome outcome = Solve(kVanillaGradient, {3, {kSufficiency}, {2}, 1000}, model);
  const double slope = Sigmoid(1.5) * Sigmoid(-1.5);
  EXPECT_THAT(outcome.saliences[0].importances,
              ElementsAre(DoubleNear(2 * slope, 1e-12), DoubleNear(-slope, 1e-12), 0));
  EXPECT_EQ(outcome.work.variable, Variable::kPathFromZero);
  EXPECT_THAT(outcome.cells[0].set.Ones(), ElementsAre(0));
  EXPECT_EQ(outcome.cells[0].stop_reason, StopReason::kComplete);
  EXPECT_THAT(outcome.evaluations, ElementsAre(3));

  const Problem regression{3, {kSufficiency}, {2}, 1000, 0, Head::kRegression};
  EXPECT_THAT(Solve(kVanillaGradient, regression, model).saliences[0].importances,
              ElementsAre(2, -1, 0));
}

TEST(VanillaGradientTest, StillRanksUnitsWhereTheProbabilityRoundsToOne) {
  const Outcome outcome =
      Solve(kVanillaGradient, {3, {kSufficiency}, {1}, 10}, Linear({1, 3, 2}, 60));
  EXPECT_THAT(outcome.cells[0].set.Ones(), ElementsAre(1));
}

TEST(IntegratedGradientsTest, IsTheTrapezoidRuleAndReportsItsError) {
  // The logit runs from -3 to 2, so the other label leads along most of the path.
  const FakeModel model = Linear({4, -1, 2}, -3);
  double previous_error = 10;
  for (const int steps : {1, 8, 50, 300}) {
    double mean_slope = 0;
    for (int j = 0; j <= steps; ++j) {
      const double p = Sigmoid(-3 + 5.0 * j / steps);
      mean_slope += (j % steps == 0 ? 0.5 : 1) * p * (1 - p) / steps;
    }
    const Outcome outcome = Solve(WithSteps(steps), {3, {kSufficiency}, {2}, 1000}, model);
    const Salience& salience = outcome.saliences[0];
    EXPECT_THAT(salience.importances,
                ElementsAre(DoubleNear(4 * mean_slope, 1e-7), DoubleNear(-mean_slope, 1e-7),
                            DoubleNear(2 * mean_slope, 1e-7)));
    const double error = salience.completeness_error.value();
    EXPECT_NEAR(error, 5 * mean_slope - (Sigmoid(2) - Sigmoid(-3)), 1e-7);
    EXPECT_LT(std::abs(error), previous_error / 10);
    previous_error = std::abs(error);
    EXPECT_EQ(outcome.work.variable, Variable::kPathFromMaskToken);
    EXPECT_THAT(outcome.evaluations, ElementsAre(2 * (steps + 1) + 1));
    EXPECT_EQ(outcome.cells[0].stop_reason, StopReason::kComplete);
  }
}

TEST(IntegratedGradientsTest, FollowsTheLabelThatTheCallerNames) {
  const Outcome outcome =
      Solve(WithSteps(20), {3, {kSufficiency}, {2}, 1000}, Linear({4, -1, 2}, -3), {.target = 0});
  EXPECT_THAT(outcome.cells[0].set.Ones(), ElementsAre(1));
}

TEST(IntegratedGradientsTest, TakesAsManyStepsAsTheBudgetPaysFor) {
  const Problem problem{4, {kSufficiency}, {1, 1, 1, 2}, 1002};
  ASSERT_EQ(kIntegratedGradients.options[0].default_value(problem), 498);
  const Outcome outcome = Solve(WithSteps(498), problem, Linear({1, 2, 3, 4}));
  EXPECT_THAT(outcome.evaluations, ElementsAre(1002));
  EXPECT_EQ(outcome.cells[0].stop_reason, StopReason::kBudget);
  EXPECT_THAT(kIntegratedGradients.Make(problem, {499}),
              FailsWith(absl::StatusCode::kInvalidArgument, "at least 1004 "));
  EXPECT_THAT(kIntegratedGradients.Make(problem, {std::numeric_limits<int>::max()}),
              FailsWith(absl::StatusCode::kInvalidArgument, "No budget is that large"));
}

TEST(IntegratedGradientsTest, AtItsDeadlineHasCoveredTheWholePath) {
  const Outcome outcome =
      Solve(WithSteps(3000), {3, {kSufficiency}, {2}, 10'000}, Linear({4, -1, 2}, -3), {}, 40);
  std::vector<float> places;
  places.reserve(outcome.work.probes.size());
  for (const Probe& probe : outcome.work.probes) places.push_back(probe.along);
  std::ranges::sort(places);
  EXPECT_EQ(places.back(), 1);
  std::adjacent_difference(places.begin(), places.end(), places.begin());
  EXPECT_LT(std::ranges::max(places), 2.0 / 40);
  EXPECT_LT(std::abs(outcome.saliences[0].completeness_error.value()), 0.02);
  EXPECT_EQ(outcome.cells[0].stop_reason, StopReason::kDeadline);
}

// Gradient Search's first 20 steps as the paper has them, with two logits for each unit.
std::vector<double> TrainTwoLogits(const FakeModel& model, int units, Metric metric) {
  struct Logit {
    double value = 0;
    double gradient = 0;
    double mean = 0;
    double square = 0;
  };
  Random random(0, {static_cast<std::uint32_t>(metric)});
  std::vector<std::array<Logit, 2>> logits(units);
  for (auto& [out, in] : logits) {
    in.value = random.Normal();
    out.value = random.Normal();
  }
  for (int step = 1; step <= 20; ++step) {
    std::vector<double> soft;
    Presence mask;
    double size = 0;
    for (const auto& [out, in] : logits) {
      const double odds_in = std::exp(in.value + random.Gumbel());
      soft.push_back(odds_in / (odds_in + std::exp(out.value + random.Gumbel())));
      mask.push_back((soft.back() > 0.5) == (metric == kSufficiency) ? 1 : 0);
      size += Sigmoid(in.value - out.value);
    }
    const double alpha = 0.001 / 1.001;
    const double miss = 1 - Sigmoid(static_cast<float>(model.output(mask)));
    double norm = 0;
    for (int i = 0; i < units; ++i) {
      auto& [out, in] = logits[i];
      const double chance = Sigmoid(in.value - out.value);
      in.gradient = (1 - alpha) * -miss * model.gradient(mask)[i] * soft[i] * (1 - soft[i]) +
                    alpha * 2 * (size - 0.05 * units) * chance * (1 - chance);
      out.gradient = -in.gradient;
      norm = std::hypot(norm, in.gradient, out.gradient);
    }
    for (auto& pair : logits) {
      for (Logit& logit : pair) {
        const double gradient = logit.gradient * std::min(1.0, 10 / norm);
        logit.mean = 0.9 * logit.mean + 0.1 * gradient;
        logit.square = 0.999 * logit.square + 0.001 * gradient * gradient;
        logit.value -= 0.1 * logit.mean / (1 - std::pow(0.9, step)) /
                       (std::sqrt(logit.square / (1 - std::pow(0.999, step))) + 1e-8);
      }
    }
  }
  std::vector<double> scores;
  scores.reserve(units);
  for (const auto& [out, in] : logits) scores.push_back(in.value - out.value);
  return scores;
}

TEST(GradientSearchTest, LearnsWhatTwoLogitsPerUnitWould) {
  // Only the second has gradients large enough to be clipped.
  for (const FakeModel& model : {Linear({1, -2, 0, 0.5, 3, 0}), Rugged()}) {
    const Outcome outcome =
        Solve(kGradientSearch, {6, {kSufficiency, kComprehensiveness}, {2}, 41}, model);
    ASSERT_EQ(outcome.saliences.size(), 2);
    for (const Salience& salience : outcome.saliences) {
      EXPECT_THAT(
          salience.importances,
          ::testing::Pointwise(DoubleNear(1e-9), TrainTwoLogits(model, 6, salience.metric)));
    }
  }
}

TEST(GradientSearchTest, KeepsTheRoundWithTheBestMeanProbability) {
  const auto method = kGradientSearch.Make({8, {kSufficiency}, {1, 2}, 3 * 42 + 41}).value();
  // The first has the best mean log-odds, and each of the others a best level.
  const std::vector<std::vector<Score>> scorings = {{{30}, {-1}}, {{2}, {2}}, {{-1}, {3}}};
  const std::vector<float> gradient(8);
  for (const std::vector<Score>& scoring : scorings) {
    for (int step = 0; step < 20; ++step) {
      ASSERT_EQ(method->Propose(false).probes.size(), 1);
      method->Observe(std::vector<Score>{{.gradient = gradient}});
    }
    ASSERT_EQ(method->Propose(false).masks.size(), 2);
    method->Observe(scoring);
  }
  EXPECT_EQ(method->Propose(false).size(), 0);
  for (const Cell& cell : method->Cells()) {
    EXPECT_EQ(cell.log_odds, 2);
    EXPECT_EQ(cell.stop_reason, StopReason::kBudget);
  }
}

TEST(TaylorSearchTest, EachBeamIsTheThreeUnseenSwapsWithTheBestEstimate) {
  const FakeModel model = Rugged();
  for (const Metric metric : {kSufficiency, kComprehensiveness}) {
    const Outcome outcome = Solve(kTaylorSearch, {12, {metric}, {4}, 127}, model);
    const std::span<const Probe> probes = outcome.work.probes;
    ASSERT_EQ(probes.size(), 1 + 20 * 3);
    EXPECT_EQ(outcome.cells[0].evaluations, 122);
    EXPECT_EQ(outcome.cells[0].stop_reason, StopReason::kBudget);

    absl::flat_hash_set<Mask> seen = {probes[0].mask};
    std::span<const Probe> beam = probes.first(1);
    for (std::size_t next = 1; next < probes.size(); next += 3) {
      std::multimap<double, Mask> swaps;
      for (const Probe& member : beam) {
        const std::vector<float> gradient = model.gradient(PresenceOf(member.mask));
        const double slope = Sigmoid(model(member.mask)) - 1;
        for (const int kept : member.mask.Ones()) {
          for (const int removed : (~member.mask).Ones()) {
            Mask swapped = member.mask;
            swapped.Flip(kept);
            swapped.Flip(removed);
            const double change = slope * gradient[removed] - slope * gradient[kept];
            swaps.emplace(metric == kSufficiency ? change : -change, swapped);
          }
        }
      }
      beam = probes.subspan(next, 3);
      auto swap = swaps.begin();
      for (const Probe& member : beam) {
        while (!seen.insert(swap->second).second) ++swap;
        ASSERT_EQ(member.mask, swap->second);
      }
    }
    for (const Probe& probe : probes) {
      EXPECT_FALSE(IsBetter(metric, model(probe.mask), outcome.cells[0].log_odds));
    }
  }
}

TEST(TaylorSearchTest, EndsWithoutRepeatingASetWhenNoSwapIsLeft) {
  int dead_ends = 0;
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const Outcome outcome = Solve(kTaylorSearch, {9, {kSufficiency}, {4}, 9999, seed}, Rugged());
    absl::flat_hash_set<Mask> seen;
    for (const Probe& probe : outcome.work.probes) EXPECT_TRUE(seen.insert(probe.mask).second);
    EXPECT_EQ(outcome.cells[0].stop_reason,
              seen.size() == 126 ? StopReason::kExhausted : StopReason::kComplete);
    dead_ends += seen.size() < 126 ? 1 : 0;
  }
  EXPECT_GT(dead_ends, 0);
}

TEST(RandomTest, ContinuousDrawsHaveTheRightMeanAndVariance) {
  const auto expect_moments = [](double (Random::*draw)(), double mean, double variance) {
    constexpr int kDraws = 50'000;
    Random random(0);
    double sum = 0;
    double squares = 0;
    for (int i = 0; i < kDraws; ++i) {
      const double deviation = (random.*draw)() - mean;
      sum += deviation;
      squares += deviation * deviation;
    }
    EXPECT_NEAR(sum / kDraws, 0, 4 * std::sqrt(variance / kDraws));
    EXPECT_NEAR(squares / kDraws / variance, 1, 0.04);
  };
  expect_moments(&Random::Uniform, 0.5, 1.0 / 12);
  expect_moments(&Random::Normal, 0, 1);
  expect_moments(&Random::Gumbel, std::numbers::egamma, std::pow(std::numbers::pi, 2) / 6);
}

TEST(FadedGradientTest, FadesFurtherOnlyIfTheModelIsSaturatedAndTheBudgetAllows) {
  const auto fades = [](const FakeModel& model, int budget) {
    std::vector<float> taken;
    for (const Probe& probe :
         Solve(kFadedGradient, {3, {kSufficiency}, {1}, budget}, model).work.probes) {
      taken.push_back(probe.fade);
    }
    return taken;
  };
  const FakeModel saturated = Linear({0.01, -0.02, 0.01}, 9);
  EXPECT_EQ(fades(Linear({0.01, 1, -0.5}, 9), 100), std::vector({0.1F}));
  EXPECT_EQ(fades(Linear({0.01, -1, 0.5}, -9), 100), std::vector({0.1F}));
  EXPECT_EQ(fades(Linear({0.01, -1, 0.5}, 9), 100), std::vector({0.1F, 0.003F}));
  EXPECT_EQ(fades(saturated, 100), std::vector({0.1F, 0.003F}));
  EXPECT_EQ(fades(saturated, 4), std::vector({0.1F}));
}

}  // namespace
}  // namespace pith::explain
