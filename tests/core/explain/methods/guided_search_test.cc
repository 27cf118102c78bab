#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/random.h"
#include "core/explain/methods/common/salience.h"
#include "tests/core/explain/fake_model.h"

namespace pith::explain {
namespace {

double MeanMerit(const Outcome& outcome) {
  double sum = 0;
  for (const Cell& cell : outcome.cells) sum += Merit(cell.metric, cell.log_odds);
  return sum / static_cast<double>(outcome.cells.size());
}

Problem AtUsualLevels(int units, int budget, std::uint64_t seed = 0) {
  Problem problem{units, {kSufficiency, kComprehensiveness}, {}, budget, seed, Head::kRegression};
  for (const int percent : {5, 10, 20, 50}) problem.sizes.push_back((percent * units + 99) / 100);
  return problem;
}

// Every unit has a weight, and so has every pair of neighbours.
FakeModel WithNeighbours(int units, Random& random) {
  return {
      [single = DrawWeights(units, random), pair = DrawWeights(units, random)](const Presence& x) {
        double sum = std::inner_product(x.begin(), x.end(), single.begin(), 0.0);
        for (std::size_t unit = 1; unit < x.size(); ++unit)
          sum += pair[unit] * x[unit - 1] * x[unit];
        return sum;
      }};
}

FakeModel WithoutGradient(FakeModel model) {
  model.gradient = nullptr;
  return model;
}

TEST(GuidedSearchTest, ScoresTheGradientsTopUnitsEvenPastItsDeadline) {
  Random random(1);
  std::vector<double> weights = DrawWeights(50, random);
  weights[9] = 20;
  const Problem problem = AtUsualLevels(50, 1000);
  const Outcome outcome =
      Solve(kGuidedSearch, problem, Linear(weights), {.deadline = Clock::now()});
  EXPECT_THAT(outcome.evaluations, ::testing::Each(2 + 4));
  EXPECT_EQ(outcome.work.probes.size(), 1);
  for (const Cell& cell : outcome.cells) {
    EXPECT_EQ(cell.set, FirstUnits(RankUnits(weights), problem.sizes[cell.level]));
  }
}

TEST(GuidedSearchTest, DoesWithoutTheGradientIfTheBudgetOnlyPaysForTheLevels) {
  for (const int budget : {4, 5, 6}) {
    const Outcome outcome = Solve(kGuidedSearch, AtUsualLevels(50, budget), Rugged());
    EXPECT_EQ(outcome.work.probes.size(), budget == 6 ? 1 : 0);
    EXPECT_THAT(outcome.evaluations, ::testing::Each(budget));
    EXPECT_EQ(std::ranges::count(outcome.saliences[0].importances, 0), budget == 6 ? 0 : 50);
  }
}

TEST(GuidedSearchTest, RecoversFromAGradientThatPointsTheWrongWay) {
  std::vector<double> weights(30, -0.1);
  weights[3] = weights[17] = 2;
  FakeModel model = Linear(weights);
  model.gradient = [&](const Presence&) {
    std::vector<float> negated(weights.size());
    std::ranges::transform(weights, negated.begin(), std::negate());
    return negated;
  };
  const Problem problem{30, {kSufficiency, kComprehensiveness}, {2, 6}, 200, 0, Head::kRegression};
  for (const Cell& cell : Solve(kGuidedSearch, problem, model).cells) {
    EXPECT_THAT(cell.set.Ones(), ::testing::IsSupersetOf({3, 17}));
  }
}

TEST(GuidedSearchTest, NearlySolvesALinearModelFromItsScoresAlone) {
  Random random(2);
  // The second scores more sets than the surrogate holds.
  for (const auto& [units, budget] : {std::pair(40, 250), std::pair(150, 1000)}) {
    const std::vector<double> weights = DrawWeights(units, random);
    const Problem problem = AtUsualLevels(units, budget);
    for (const Cell& cell : Solve(kGuidedSearch, problem, WithoutGradient(Linear(weights))).cells) {
      const std::vector<int> ranking = RankUnits(weights);
      double found = 0;
      double best = 0;
      for (const int unit : cell.set.Ones()) found += weights[unit];
      for (int rank = 0; rank < problem.sizes[cell.level]; ++rank) best += weights[ranking[rank]];
      EXPECT_GT(found, 0.9 * best) << units << " units, level " << cell.level;
    }
  }
}

TEST(GuidedSearchTest, BeatsParallelLocalSearchWithAQuarterOfTheBudgetWhereUnitsInteract) {
  Random random(3);
  for (const int units : {30, 60, 120}) {
    double lead = 0;
    for (int seed = 0; seed < 4; ++seed) {
      const FakeModel model = WithNeighbours(units, random);
      lead += MeanMerit(Solve(kGuidedSearch, AtUsualLevels(units, 250, seed), model)) -
              MeanMerit(Solve(kParallelLocalSearch, AtUsualLevels(units, 1000, seed), model));
    }
    EXPECT_GT(lead, 0) << units << " units";
  }
}

TEST(GuidedSearchTest, ImportancesAreTheFadedGradientWhateverTheSeed) {
  const auto expected =
      Solve(kFadedGradient, AtUsualLevels(30, 6), Rugged()).saliences[0].importances;
  for (const int seed : {1, 2}) {
    for (const Salience& salience :
         Solve(kGuidedSearch, AtUsualLevels(30, 50, seed), Rugged()).saliences) {
      EXPECT_EQ(salience.importances, expected);
    }
  }
}

TEST(GuidedSearchTest, EarlyStoppingEndsALevelThatIsCertainAtOnce) {
  std::vector<double> weights(40, 0.01);
  weights[7] = 20;
  Problem problem{40, {kSufficiency, kComprehensiveness}, {2, 8}, 1000, 0, Head::kSigmoid};
  problem.early_stopping = {.patience = 50, .min_gain = 0.001};
  const Outcome outcome = Solve(kGuidedSearch, problem, Linear(weights, -10));
  EXPECT_THAT(outcome.evaluations, ::testing::Each(2 + 2));
  EXPECT_THAT(outcome.cells,
              ::testing::Each(::testing::Field(&Cell::stop_reason, StopReason::kStalled)));
}

TEST(GuidedSearchTest, AModelThatIgnoresItsInputGetsImportancesOfZero) {
  const Outcome outcome = Solve(kGuidedSearch, AtUsualLevels(30, 600), Constant(30, 1e6));
  EXPECT_THAT(outcome.evaluations, ::testing::Each(600));
  for (const Salience& salience : outcome.saliences) {
    EXPECT_THAT(salience.importances, ::testing::Each(0));
  }
}

TEST(GuidedSearchTest, SpendsMostWhereTheProbabilityCanStillMove) {
  // Any half of the units makes the model certain, while three leave it in doubt.
  Random random(5);
  std::vector<double> weights = DrawWeights(60, random);
  for (double& weight : weights) weight += 1.5;
  const Problem problem{60, {kSufficiency}, {3, 30}, 400, 0, Head::kSigmoid};
  const Outcome outcome = Solve(kGuidedSearch, problem, WithoutGradient(Linear(weights, -7)));
  EXPECT_GT(outcome.cells[0].evaluations, 2 * outcome.cells[1].evaluations);
  EXPECT_EQ(outcome.evaluations[0], 400);
}

TEST(GuidedSearchTest, GivesAnExhaustedLevelsBudgetToTheOthersUntilAllAreOptimal) {
  const Problem problem{12, {kComprehensiveness}, {1, 2, 6}, 12 + 66 + 924};
  for (const Cell& cell : Solve(kGuidedSearch, problem, Rugged()).cells) {
    EXPECT_EQ(cell.stop_reason, StopReason::kExhausted);
    EXPECT_EQ(cell.log_odds, BruteForce(Rugged(), 12, problem.sizes[cell.level], cell.metric));
  }
}

TEST(GuidedSearchTest, TakesFewRounds) {
  for (const int budget : {50, 250, 1000, 2000}) {
    Problem problem = AtUsualLevels(50, budget);
    problem.trace = true;
    EXPECT_LE(Solve(kGuidedSearch, problem, Rugged()).traces[0].size(), 17);
  }
}

TEST(GuidedSearchTest, HandlesTheMostLevels) {
  Problem problem{100, {kSufficiency}, std::vector<int>(100), 900};
  std::iota(problem.sizes.begin(), problem.sizes.end(), 1);
  for (const Cell& cell : Solve(kGuidedSearch, problem, Rugged()).cells) {
    EXPECT_EQ(cell.set.Count(), cell.level + 1);
    EXPECT_EQ(cell.log_odds, Rugged()(cell.set));
  }
}

}  // namespace
}  // namespace pith::explain
