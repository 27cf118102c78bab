#include <cmath>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/core/explain/fake_model.h"

namespace pith::explain {
namespace {

using ::testing::ElementsAre;

Outcome FindAnchors(const Problem& problem, const FakeModel& model, SearchOptions options = {},
                    double min_precision = 0.95) {
  return Solve({kAnchors, {min_precision}}, problem, model, std::move(options));
}

// The decision stands when more than half of the units are kept.
FakeModel Majority(int units) { return Linear(std::vector<double>(units, 1), -units / 2.0 - 0.25); }

TEST(AnchorsTest, AModelWithOneAnswerHasTheEmptyAnchor) {
  const Problem problem{20, {kSufficiency, kComprehensiveness}, {4}, 1000};
  for (const Cell& cell : FindAnchors(problem, Constant(20, 3)).cells) {
    EXPECT_EQ(cell.set, Mask::None(20));
    EXPECT_TRUE(cell.anchor->found);
    EXPECT_EQ(cell.anchor->precision, 1);
    // After n hits in a row the bound is 0.1^(1/n), which passes 0.9 at n = 22.
    EXPECT_EQ(cell.anchor->samples, 30);
    EXPECT_NEAR(cell.anchor->lower_bound, std::pow(0.1, 1.0 / 30), 1e-8);
    EXPECT_EQ(cell.evaluations, 31);
    EXPECT_EQ(cell.stop_reason, StopReason::kComplete);
  }
}

TEST(AnchorsTest, ALowerPrecisionIsConfirmedSooner) {
  const Cell cell = FindAnchors({20, {kSufficiency}, {4}, 1000}, Constant(20, 3), {}, 0.8).cells[0];
  EXPECT_TRUE(cell.anchor->found);
  EXPECT_EQ(cell.anchor->samples, 10);
}

TEST(AnchorsTest, ABorderlineInputWithASmallBudgetGetsItsBestSetMarkedAsShort) {
  const Cell cell = FindAnchors({30, {kSufficiency}, {2}, 60}, Majority(30)).cells[0];
  EXPECT_FALSE(cell.anchor->found);
  EXPECT_GT(cell.set.Count(), 0);
  EXPECT_GT(cell.anchor->precision, 0.5);
  EXPECT_LT(cell.anchor->lower_bound, 0.9);
  EXPECT_EQ(cell.evaluations, 60);
  EXPECT_EQ(cell.stop_reason, StopReason::kBudget);
}

TEST(AnchorsTest, ItsBoundSolvesTheDivergenceEquation) {
  const Cell cell = FindAnchors({30, {kSufficiency}, {1}, 1500}, Majority(30)).cells[0];
  const auto [mean, bound, samples, found] = *cell.anchor;
  ASSERT_LT(mean, 1);
  EXPECT_LT(bound, mean);
  EXPECT_NEAR(
      samples * (mean * std::log(mean / bound) + (1 - mean) * std::log((1 - mean) / (1 - bound))),
      std::log(10), 1e-5);
}

TEST(AnchorsTest, NeitherMetricsSetOutgrowsItsLevel) {
  const FakeModel needs_four = Linear({1, 1, 1, 1, 0, 0, 0, 0}, -3.5);
  const Problem problem{8, {kSufficiency, kComprehensiveness}, {2, 6}, 100'000};
  for (const Cell& cell : FindAnchors(problem, needs_four).cells) {
    EXPECT_EQ(cell.anchor->found, cell.level == 1);
    EXPECT_EQ(cell.stop_reason, StopReason::kComplete);
    if (cell.level == 0) {
      EXPECT_EQ(cell.set.Count(), 2);
      EXPECT_NEAR(cell.anchor->precision, 0.25, 0.1);
    } else {
      EXPECT_THAT(cell.set.Ones(), ::testing::IsSupersetOf({0, 1, 2, 3}));
    }
  }
}

TEST(AnchorsTest, GrowsFromStoredSamplesOnceTheBudgetIsSpent) {
  // Ten samples test the empty set, and none is left for a candidate.
  const Outcome outcome = FindAnchors({6, {kSufficiency}, {3}, 11}, Linear({0, 0, 0, 0, 2, 0}, -1));
  // So few may show no miss for an earlier unit either, which then wins the tie.
  Mask missed = Mask::None(6);
  for (const Mask& sample : std::span(outcome.work.masks).first(outcome.work.masks.size() - 1)) {
    if (sample[4]) continue;
    for (const int unit : sample.Ones()) missed.Set(unit);
  }
  ASSERT_TRUE(missed[0]);
  EXPECT_THAT(outcome.cells[0].set.Ones(), ElementsAre(missed.Select(false, 0)));
  EXPECT_EQ(outcome.cells[0].evaluations, 11);
  EXPECT_EQ(outcome.cells[0].anchor->precision, 1);
  EXPECT_FALSE(outcome.cells[0].anchor->found);
}

TEST(AnchorsTest, AThresholdDecidesWhatKeepsTheDecision) {
  const auto anchor = [](double weight, double threshold) {
    const Problem problem{5, {kSufficiency}, {2}, 2000, 0, Head::kRegression};
    return FindAnchors(problem, Linear({0, 0, weight, 0, 0}, 10), {.threshold = threshold})
        .cells[0]
        .set.Ones();
  };
  EXPECT_THAT(anchor(4, 14), ElementsAre(2));
  EXPECT_THAT(anchor(-4, 8), ElementsAre(2));  // The whole input is below it.
  EXPECT_THAT(anchor(4, 10), ElementsAre());
}

TEST(AnchorsTest, ASmallBudgetOnAVeryLongInputEndsAsSoonAsItsSamplesAgree) {
  // Growing such a set to its level's size, one race for each unit, would take hours.
  const Problem problem{200'000, {kSufficiency}, {100'000}, 12};
  const FakeModel all_or_nothing{[](const Presence& x) { return std::ranges::min(x) - 0.5; }};
  const Cell cell = Solve(kAnchors, problem, all_or_nothing).cells.front();
  EXPECT_EQ(cell.set.Count(), 1);
  EXPECT_FALSE(cell.anchor->found);
}

}  // namespace
}  // namespace pith::explain
