#include <Eigen/Dense>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/random.h"
#include "core/explain/methods/common/salience.h"
#include "core/explain/methods/common/sets.h"
#include "core/explain/methods/guided/surrogate.h"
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

TEST(SurrogateTest, PicksAsADenseGaussianProcessDoes) {
  constexpr int kUnits = 70;
  const auto kernel = [](const Mask& a, const Mask& b) {
    const auto centred = [](const Mask& set) -> Eigen::VectorXd {
      const Presence x = PresenceOf(set);
      const Eigen::Map<const Eigen::VectorXd> vector(x.data(), kUnits);
      return (vector.array() - vector.mean()).matrix().normalized();
    };
    const double r = centred(a).dot(centred(b));
    const double ratio = 1.0 * std::min(a.Count(), b.Count()) / std::max(a.Count(), b.Count());
    return r + 1.5 * std::sqrt(ratio) * std::pow((1 + r) / 2, 4) + (ratio == 1 ? 0.3 : 0);
  };
  Random random(1);
  SetSampler sampler(kUnits);
  std::vector<Surrogate::Example> examples(60);
  for (auto& example : examples)
    example = {sampler.Draw(4 << random.Below(3), random), random.Normal()};
  std::vector<Mask> candidates(12);
  for (Mask& candidate : candidates) candidate = sampler.Draw(8, random);

  Surrogate surrogate(kUnits);
  const auto unchanged = [](int /*size*/, double merit) { return merit; };
  const auto nothing = [] { return std::vector<double>(kUnits); };
  surrogate.Learn(std::span(examples).first(25), unchanged, nothing);
  surrogate.Learn(std::span(examples).subspan(25), unchanged, nothing);

  // A pick joins the examples with its own prediction, which changes only the variances.
  std::vector<int> expected;
  double amplitude = 0;
  constexpr double kBoldness = 5;
  while (expected.size() < 4) {
    const auto count = std::ssize(examples);
    Eigen::MatrixXd covariance = 0.02 * Eigen::MatrixXd::Identity(count, count);
    Eigen::VectorXd merits(count);
    for (int i = 0; i < count; ++i) {
      merits[i] = examples[i].merit;
      for (int j = 0; j < count; ++j) covariance(i, j) += kernel(examples[i].set, examples[j].set);
    }
    const Eigen::LLT<Eigen::MatrixXd> solver(covariance);
    if (expected.empty()) amplitude = std::sqrt(merits.dot(solver.solve(merits)) / count);
    std::vector<double> means;
    std::vector<double> promises;
    for (const Mask& candidate : candidates) {
      Eigen::VectorXd k(count);
      for (int i = 0; i < count; ++i) k[i] = kernel(candidate, examples[i].set);
      means.push_back(k.dot(solver.solve(merits)));
      const double deviation = std::sqrt(kernel(candidate, candidate) - k.dot(solver.solve(k)));
      promises.push_back(means.back() + kBoldness * amplitude * deviation);
    }
    for (const int picked : expected) promises[picked] = -1e9;
    expected.push_back(static_cast<int>(std::ranges::max_element(promises) - promises.begin()));
    examples.push_back({candidates[expected.back()], means[expected.back()]});
  }
  EXPECT_EQ(surrogate.Pick(candidates, 4, kBoldness), expected);
}

TEST(GuidedSearchTest, NearlySolvesALinearModelOfFarMoreSetsThanItsBudget) {
  Random random(2);
  // The second has more units than the surrogate holds sets, so it needs what that remembers.
  for (const auto& [units, budget] : {std::pair(40, 250), std::pair(400, 1000)}) {
    const std::vector<double> weights = DrawWeights(units, random);
    const Problem problem = AtUsualLevels(units, budget);
    for (const Cell& cell : Solve(kGuidedSearch, problem, Linear(weights)).cells) {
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

TEST(GuidedSearchTest, ImportancesEstimateALinearModelsWeights) {
  Random random(4);
  std::vector<double> weights = DrawWeights(30, random);
  for (double& weight : weights) weight += 0.5;
  for (const Salience& salience :
       Solve(kGuidedSearch, AtUsualLevels(30, 500), Linear(weights, -3)).saliences) {
    EXPECT_THAT(salience.importances, ::testing::Pointwise(::testing::DoubleNear(0.15), weights));
  }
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
  const Outcome outcome = Solve(kGuidedSearch, problem, Linear(weights, -7));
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
