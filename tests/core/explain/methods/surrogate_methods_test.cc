// LIME and Ordered Search. lime_test.py checks LIME's regression.
#include <algorithm>
#include <utility>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/random.h"
#include "core/explain/methods/common/regression.h"
#include "core/explain/methods/common/salience.h"
#include "core/explain/methods/lime.h"
#include "core/explain/methods/ordered_search.h"
#include "tests/core/explain/fake_model.h"

namespace pith::explain {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

TEST(LimeTest, ChargesItsSamplesToEachMetricAndRunsThemOnce) {
  const Outcome outcome =
      Solve(kLime, {200, {kSufficiency, kComprehensiveness}, {10, 20, 40, 100}, 1000}, Rugged());
  EXPECT_THAT(outcome.evaluations, ElementsAre(1000, 1000));
  EXPECT_LE(outcome.work.masks.size(), 996 + 8);
  for (const Cell& cell : outcome.cells) EXPECT_EQ(cell.evaluations, 1);
}

TEST(LimeTest, AModelThatIgnoresItsInputGetsZerosAndTheEmptySet) {
  for (const int units : {7, 30}) {
    const Outcome outcome = Solve(kLime, {units, {kSufficiency}, {3}, 200}, Constant(units, 0.3));
    EXPECT_THAT(outcome.saliences[0].importances, Each(0));
    EXPECT_EQ(outcome.cells[0].set, Mask::None(units));
  }
}

TEST(LimeTest, AtItsDeadlineFitsTheSamplesThatItHas) {
  std::vector<double> weights(20);
  weights[3] = weights[11] = 1;
  const Outcome outcome = Solve(kLime, {20, {kSufficiency}, {2}, 5000}, Linear(weights), {}, 200);
  EXPECT_THAT(outcome.cells[0].set.Ones(), ElementsAre(3, 11));
  EXPECT_EQ(outcome.cells[0].stop_reason, StopReason::kDeadline);
  EXPECT_LE(outcome.work.masks.size(), 201);
}

TEST(SetsBySumTest, ListsSetsAsSortingThemAllWould) {
  Random random(5);
  for (int trial = 0; trial < 100; ++trial) {
    const int units = 1 + random.Below(10);
    const int size = 1 + random.Below(units);
    std::vector<double> importances(units);
    for (double& value : importances) {
      value = trial % 2 == 0 ? random.Below(5) - 2 : random.Normal();
    }
    const std::vector<int> ranked = RankUnits(importances);

    std::vector<std::pair<double, std::vector<int>>> expected;  // Negated sums, and ranks.
    for (const Mask& ranks : AllSets(units, size)) {
      double sum = 0;
      for (const int rank : ranks.Ones()) sum += importances[ranked[rank]];
      expected.emplace_back(-sum, ranks.Ones());
    }
    std::ranges::sort(expected);

    SetsBySum sets(importances, size);
    for (const auto& [sum, ranks] : expected) {
      Mask set = Mask::None(units);
      for (const int rank : ranks) set.Set(ranked[rank]);
      ASSERT_EQ(sets.Next(), set) << "trial " << trial;
    }
  }
}

TEST(SetsBySumTest, BreaksTiesInOrderAcrossALongInput) {
  SetsBySum sets(std::vector<double>(512), 256);
  std::vector<int> previous;
  for (int i = 0; i < 2000; ++i) {
    std::vector<int> set = sets.Next().Ones();
    ASSERT_EQ(set.size(), 256);
    ASSERT_LT(previous, set);
    previous = std::move(set);
  }
}

TEST(OrderedSearchTest, GivesEachLevelThreeTimesLimesShare) {
  const auto split = [](int budget) {
    const Outcome outcome =
        Solve(kOrderedSearch, {40, {kSufficiency}, {3, 4, 8, 20}, budget}, Rugged());
    EXPECT_EQ(outcome.evaluations[0], budget);
    return std::pair(outcome.cells[0].evaluations, budget - 4 * outcome.cells[0].evaluations);
  };
  EXPECT_EQ(split(3250), std::pair(750, 250));
  EXPECT_EQ(split(1000), std::pair(231, 76));
  EXPECT_EQ(split(14), std::pair(3, 2));  // Rounding up would leave LIME nothing.
}

TEST(OrderedSearchTest, TriesSetsInTheOrderOfLimesFit) {
  const Outcome lime = Solve(kLime, {60, {kSufficiency}, {9}, 50 + 1}, Rugged());
  const Outcome ordered = Solve(kOrderedSearch, {60, {kSufficiency}, {9}, 50 + 150}, Rugged());
  SetsBySum sets(lime.saliences[0].importances, 9);
  for (const Mask& mask : std::span(ordered.work.masks).last(150)) EXPECT_EQ(mask, sets.Next());
}

TEST(SparseRegressionTest, DoesNoWorkOnceItIsStopped) {
  const std::stop_source stop;
  for (const int samples : {10, 30}) {
    SparseRegression regression(20, stop.get_token());
    regression.Add(std::vector(samples, SparseRegression::Sample{Mask::All(20), 1, 1}));
    regression.Add(std::vector{SparseRegression::Sample{Mask::None(20), 0, 1}});
    EXPECT_EQ(regression.Fit(10).front() == 0, stop.stop_requested());
    stop.request_stop();
    EXPECT_EQ(regression.Fit(10), std::vector<double>(20));
  }
}

}  // namespace
}  // namespace pith::explain
