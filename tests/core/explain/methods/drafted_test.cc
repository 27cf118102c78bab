#include "core/explain/methods/drafted.h"

#include <algorithm>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/core/explain/fake_model.h"

namespace pith::explain {
namespace {

Outcome SolveOnDraft(const MethodInfo& method, const Problem& problem, const FakeModel& model,
                     SearchOptions options = {}, int patience = FakeEvaluator::kPatient) {
  return Solve(Drafted(problem, method.Make(LessFinalists(problem)).value()), problem, model,
               std::move(options), patience);
}

TEST(DraftedTest, EveryScoreAndClaimIsExactHoweverWrongTheDraftAndWhereverTheDeadline) {
  Random random(1);
  for (const MethodInfo* method : kMethods) {
    for (int trial = 0; method->drafts && trial < 30; ++trial) {
      const int units = 1 + random.Below(8);
      const FakeModel model = WithDraft(Linear(DrawWeights(units, random)), 3);
      const Problem problem{.units = units,
                            .metrics = {kSufficiency, kComprehensiveness},
                            .sizes = {1 + random.Below(units), 1 + random.Below(units)},
                            .budget_per_metric = 12 + random.Below(60),
                            .seed = random.Bits(),
                            .trace = true};
      const auto expect_exact = [&](const SearchResult& result) {
        ASSERT_EQ(result.cells.size(), 4);
        for (const Cell& cell : result.cells) {
          EXPECT_EQ(cell.set.Count(), problem.sizes[cell.level]);
          EXPECT_EQ(cell.log_odds, model(MaskFor(cell.metric, cell.set)));
          if (cell.stop_reason != StopReason::kExhausted) continue;
          EXPECT_EQ(cell.log_odds, BruteForce(model, units, cell.set.Count(), cell.metric));
        }
        EXPECT_LE(std::ranges::max(result.evaluations), problem.budget_per_metric);
      };
      const Outcome outcome =
          SolveOnDraft(*method, problem, model, {.on_progress = expect_exact},
                       trial % 2 == 0 ? random.Below(40) : FakeEvaluator::kPatient);
      expect_exact(outcome);
      for (int i = 0; i < 4; ++i) {
        EXPECT_THAT(outcome.traces[i], ::testing::ElementsAre(::testing::FieldsAre(
                                           outcome.evaluations[i / 2], outcome.cells[i].log_odds)));
      }
      // The whole input, and two finalists for each cell.
      EXPECT_LE(outcome.work.masks.size(), 1 + 2 * 4);
    }
  }
}

TEST(DraftedTest, TheRunnerUpWinsIfTheDraftHadTheOrderWrong) {
  FakeModel model = Linear({0.5, 0.45, -1, -1});
  model.draft_error = [](const Presence& x) { return 0.1 * x[1]; };
  const Cell cell = SolveOnDraft(kRandomSearch, {4, {kSufficiency}, {1}, 20}, model).cells[0];
  EXPECT_THAT(cell.set.Ones(), ::testing::ElementsAre(0));
  EXPECT_EQ(cell.stop_reason, StopReason::kComplete);
}

TEST(DraftedTest, ARunnerUpThatCannotMatterIsNotScored) {
  const Outcome outcome =
      SolveOnDraft(kRandomSearch, {4, {kSufficiency}, {1}, 20}, Linear({9, 8.99, -1, -1}));
  EXPECT_EQ(outcome.work.drafts.size(), 4);
  EXPECT_EQ(outcome.work.masks.size(), 2);
}

}  // namespace
}  // namespace pith::explain
