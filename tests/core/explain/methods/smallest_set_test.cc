#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include <absl/container/flat_hash_set.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/error.h"
#include "core/base/random.h"
#include "tests/core/explain/fake_model.h"

namespace pith::explain {
namespace {

Outcome FindSmallest(Problem problem, const FakeModel& model, const SmallestGoal& goal,
                     int patience = FakeEvaluator::kPatient) {
  problem.smallest = goal;
  return Solve(kGuidedSearch, problem, model, {.threshold = goal.threshold}, patience);
}

// Straight from the definition, for a sigmoid head or two labels.
bool Qualifies(const FakeModel& model, const SmallestGoal& goal, Metric metric, const Mask& set) {
  const auto p = [&](const Mask& mask) { return 1 / (1 + std::exp(-double{model(mask)})); };
  if (metric == kSufficiency) return p(Mask::All(set.size())) - p(set) <= goal.tolerance;
  return goal.threshold ? p(~set) < *goal.threshold : model(~set) <= 0;
}

std::optional<int> TrueMinimum(const FakeModel& model, const SmallestGoal& goal, Metric metric,
                               int units) {
  for (int size = 0; size <= units; ++size) {
    for (const Mask& set : AllSets(units, size)) {
      if (Qualifies(model, goal, metric, set)) return size;
    }
  }
  return std::nullopt;
}

TEST(SmallestSetTest, EveryClaimHoldsAgainstBruteForceAtAnyBudgetAndDeadline) {
  Random random(1);
  absl::flat_hash_set<std::pair<bool, bool>> outcomes;
  for (int trial = 0; trial < 400; ++trial) {
    const int units = 1 + random.Below(9);
    std::vector<double> weights = DrawWeights(units, random);
    for (double& weight : weights) weight += 0.4;
    const FakeModel model = trial % 4 == 0 ? Rugged() : Linear(weights, random.Normal());
    SmallestGoal goal{.tolerance = 0.05 * random.Below(3)};
    if (trial % 2 == 0) goal.threshold = random.Uniform();
    const int cost = 1 + random.Below(2);
    const bool ample = trial % 3 == 0;
    const Problem problem{.units = units,
                          .metrics = {kSufficiency, kComprehensiveness},
                          .budget_per_metric = cost * (ample ? 1 << units : 1 + random.Below(40)),
                          .seed = random.Bits(),
                          .head = goal.threshold ? Head::kSigmoid : Head::kSoftmax,
                          .cost_per_mask = cost};
    const int patience = trial % 3 == 1 ? random.Below(30) : FakeEvaluator::kPatient;
    const Outcome outcome = FindSmallest(problem, model, goal, patience);

    ASSERT_EQ(outcome.cells.size(), 2);
    EXPECT_THAT(outcome.evaluations, ::testing::Each(::testing::Le(problem.budget_per_metric)));
    EXPECT_LE((std::ssize(outcome.work.masks) - 1) * cost,
              outcome.evaluations[0] + outcome.evaluations[1]);
    for (const Cell& cell : outcome.cells) {
      SCOPED_TRACE(trial);
      const Smallest claim = cell.smallest.value();
      const std::optional<int> minimum = TrueMinimum(model, goal, cell.metric, units);
      outcomes.emplace(claim.found, claim.proven);
      EXPECT_EQ(cell.log_odds, model(MaskFor(cell.metric, cell.set)));
      EXPECT_EQ(claim.found, Qualifies(model, goal, cell.metric, cell.set));
      EXPECT_LE(claim.lower_bound, minimum.value_or(units + 1));
      EXPECT_TRUE(claim.proven || !ample);
      if (claim.proven) {
        EXPECT_EQ(claim.found ? std::optional(cell.set.Count()) : std::nullopt, minimum);
      }
    }
  }
  EXPECT_EQ(outcomes.size(), 4);
}

TEST(SmallestSetTest, OneDecisiveUnitIsProvenInOneRoundAfterTheGradient) {
  std::vector<double> weights(50, 0.01);
  weights[31] = 8;
  const Problem problem{50, {kSufficiency, kComprehensiveness}, {}, 1000, 0, Head::kSoftmax};
  const Outcome outcome = FindSmallest(problem, Linear(weights, -4), {.tolerance = 0.05});
  EXPECT_EQ(outcome.work.rounds, 3);
  EXPECT_THAT(outcome.evaluations, ::testing::Each(::testing::Lt(20)));
  for (const Cell& cell : outcome.cells) {
    EXPECT_THAT(cell.set.Ones(), ::testing::ElementsAre(31));
    EXPECT_EQ(cell.stop_reason, StopReason::kComplete);
  }
}

// Without a gradient. Not always: it can miss a light unit whose place several lighter ones have
// filled.
TEST(SmallestSetTest, UsuallyComesWithinOneUnitOfTheMinimumOnLongInputs) {
  Random random(2);
  for (const int needed : {3, 8, 20}) {
    std::vector<int> sizes;
    while (sizes.size() < 5) {
      std::vector<double> weights = DrawWeights(100, random);
      for (double& weight : weights) weight = std::pow(weight, 8);
      std::vector<double> sorted = weights;
      std::ranges::sort(sorted, std::greater());
      // Removing the `needed` heaviest units just takes the output under zero.
      const double bias = -std::accumulate(sorted.begin() + needed, sorted.end(), 0.01);
      const Problem problem{100, {kComprehensiveness}, {}, 1000, 0, Head::kSoftmax};
      const Cell cell = FindSmallest(problem, {Linear(weights, bias).output}, {}).cells[0];
      EXPECT_TRUE(cell.smallest.value().found);
      sizes.push_back(cell.set.Count());
    }
    std::ranges::sort(sizes);
    EXPECT_GE(sizes.front(), needed);
    EXPECT_LE(sizes[sizes.size() / 2], needed + 1);
  }
}

TEST(SmallestSetTest, WithNoSetThatFlipsItReturnsTheClosest) {
  const Problem problem{30, {kComprehensiveness}, {}, 200, 0, Head::kSoftmax};
  const Cell cell = FindSmallest(problem, Linear(std::vector(30, 0.1), 1), {}).cells[0];
  EXPECT_FALSE(cell.smallest.value().found);
  EXPECT_FALSE(cell.smallest.value().proven);
  EXPECT_EQ(cell.set.Count(), 30);
  EXPECT_EQ(cell.stop_reason, StopReason::kBudget);
}

TEST(SmallestSetTest, StopsEarlyOnRequestAndRefusesABudgetOfNoMask) {
  Problem problem{60, {kSufficiency}, {}, 5000, 0, Head::kRegression};
  problem.early_stopping = {.patience = 100};
  const Outcome outcome = FindSmallest(problem, Linear(std::vector(60, 1.0)), {.tolerance = 30});
  EXPECT_EQ(outcome.cells[0].set.Count(), 30);
  EXPECT_EQ(outcome.cells[0].stop_reason, StopReason::kStalled);
  EXPECT_LT(outcome.evaluations[0], 1500);

  problem.cost_per_mask = 5001;
  problem.smallest.emplace();
  EXPECT_EQ(ReasonOf(kGuidedSearch.Make(problem).status()), "BUDGET_TOO_SMALL");
}

}  // namespace
}  // namespace pith::explain
