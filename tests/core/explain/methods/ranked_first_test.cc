#include "core/explain/methods/ranked_first.h"

#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/explain/methods/common/salience.h"
#include "tests/core/explain/fake_model.h"

namespace pith::explain {
namespace {

const Problem kRankedProblem{40, {kSufficiency, kComprehensiveness}, {4, 10}, 100, 7};

Outcome SolveRankedFirst(const FakeModel& model, bool hurried,
                         int patience = FakeEvaluator::kPatient) {
  const auto make = [](const Problem& problem) {
    return kParallelLocalSearch.Make(problem).value();
  };
  return Solve(RankedFirst(kRankedProblem, make, [=] { return hurried; }), kRankedProblem, model,
               {}, patience);
}

TEST(RankedFirstTest, WithTimeToSpareTheSearchRunsAsItWouldAlone) {
  const Outcome alone = Solve(kParallelLocalSearch, kRankedProblem, Rugged());
  const Outcome guarded = SolveRankedFirst(Rugged(), /*hurried=*/false);
  EXPECT_EQ(guarded.work.masks, alone.work.masks);
  EXPECT_EQ(guarded.evaluations, alone.evaluations);
  EXPECT_THAT(guarded.work.probes, ::testing::IsEmpty());
}

TEST(RankedFirstTest, WhereverTheDeadlineFallsTheAnswerIsAtLeastTheRankedSets) {
  Random random(1);
  const std::vector<double> weights = DrawWeights(40, random);
  for (int patience = 0; patience < 40; ++patience) {
    for (const Cell& cell : SolveRankedFirst(Linear(weights), /*hurried=*/true, patience).cells) {
      EXPECT_EQ(cell.set, FirstUnits(RankUnits(weights), kRankedProblem.sizes[cell.level]));
      EXPECT_EQ(cell.stop_reason, StopReason::kDeadline);
    }
  }
}

TEST(RankedFirstTest, TheSearchImprovesOnThemFromWhatIsLeftOfTheBudget) {
  const Outcome outcome = SolveRankedFirst(Rugged(), /*hurried=*/true);
  const Outcome rest = Solve(kParallelLocalSearch, LessRankedSets(kRankedProblem), Rugged());
  EXPECT_THAT(outcome.evaluations, ::testing::Each(100));
  for (int i = 0; i < 4; ++i) {
    const Cell& cell = outcome.cells[i];
    EXPECT_FALSE(IsBetter(cell.metric, rest.cells[i].log_odds, cell.log_odds));
    EXPECT_EQ(cell.log_odds, Rugged()(MaskFor(cell.metric, cell.set)));
    EXPECT_EQ(cell.stop_reason, StopReason::kBudget);
  }
}

}  // namespace
}  // namespace pith::explain
