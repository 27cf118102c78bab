#include <algorithm>
#include <vector>

#include <gtest/gtest.h>

#include "core/explain/methods/common/stall.h"
#include "tests/core/explain/fake_model.h"

namespace pith::explain {
namespace {

TEST(EarlyStoppingTest, EverySearchLeavesMostOfItsBudgetWhenNothingImproves) {
  for (const MethodInfo* method : kMethods) {
    if (!method->stops_early) continue;
    Problem problem{40, {kSufficiency, kComprehensiveness}, {4, 20}, 2000};
    problem.early_stopping = {.patience = 30};
    const Outcome outcome = Solve(*method, problem, Constant(40, 1));
    for (const Cell& cell : outcome.cells) {
      EXPECT_EQ(cell.stop_reason, StopReason::kStalled);
      // Guided Search need not wait, once it expects no gain.
      EXPECT_GE(cell.evaluations, method == &kGuidedSearch ? 1 : 30);
    }
    EXPECT_LT(std::ranges::max(outcome.evaluations), 500);
  }
}

TEST(EarlyStoppingTest, CutsASearchShortExactlyWhereItsTraceGoesFlat) {
  Random random(1);
  for (int seed = 0; seed < 10; ++seed) {
    const FakeModel model = Linear(DrawWeights(30, random));
    Problem problem{30, {kSufficiency}, {6}, 3000, random.Bits(), Head::kRegression, 1, true};
    const std::vector<TracePoint> full = Solve(kParallelLocalSearch, problem, model).traces[0];
    TracePoint gain = full.front();
    const auto flat = std::ranges::find_if(full, [&](const TracePoint& point) {
      if (point.log_odds > gain.log_odds + 0.1) gain = point;
      return point.evaluations - gain.evaluations >= 60;
    });
    ASSERT_NE(flat, full.end());

    problem.early_stopping = {.patience = 60, .min_gain = 0.1};
    const Cell cell = Solve(kParallelLocalSearch, problem, model).cells[0];
    EXPECT_EQ(cell.evaluations, flat->evaluations);
    EXPECT_EQ(cell.log_odds, flat->log_odds);
  }
}

TEST(EarlyStoppingTest, ProgressTowardsAFlipCountsButPolishingACertaintyDoesNot) {
  const Problem problem{.early_stopping = EarlyStopping{.patience = 10, .min_gain = 0.001}};
  const auto stalls = [&](Metric metric, double from, double to) {
    StallWatch watch(problem);
    watch.Restart({.metric = metric, .log_odds = from});
    return watch.HasStalled({.metric = metric, .log_odds = to, .evaluations = 10});
  };
  EXPECT_FALSE(stalls(kComprehensiveness, 12, 10));
  EXPECT_TRUE(stalls(kComprehensiveness, -10, -12));
  EXPECT_FALSE(stalls(kSufficiency, -12, -10));
  EXPECT_TRUE(stalls(kSufficiency, 10, 12));
}

}  // namespace
}  // namespace pith::explain
