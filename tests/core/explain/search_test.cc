#include "core/explain/search.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include <absl/container/flat_hash_set.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/random.h"
#include "core/explain/level.h"
#include "core/explain/scoring.h"
#include "tests/core/explain/fake_model.h"
#include "tests/support/status.h"

namespace pith::explain {
namespace {

using ::testing::ElementsAre;
using testing::FailsWith;

Outcome Climb(const Problem& problem, const FakeModel& model, SearchOptions options = {}) {
  return Solve(kParallelLocalSearch, problem, model, std::move(options));
}

int Swaps(const Mask& a, const Mask& b) {
  return static_cast<int>(std::ranges::count_if(a.Ones(), [&](int unit) { return !b[unit]; }));
}

TEST(ParallelLocalSearchTest, EqualsBruteForceWheneverTheSpaceFitsTheBudget) {
  for (int units = 1; units <= 11; ++units) {
    for (int size = 1; size <= units; ++size) {
      const int sets = CountSets(units, size, 1000);
      for (const Cell& cell :
           Climb({units, {kSufficiency, kComprehensiveness}, {size}, sets}, Rugged()).cells) {
        EXPECT_EQ(cell.log_odds, BruteForce(Rugged(), units, size, cell.metric));
        EXPECT_EQ(cell.evaluations, sets);
        EXPECT_EQ(cell.stop_reason, StopReason::kExhausted);
      }
    }
  }
}

TEST(ParallelLocalSearchTest, SpendsExactlyItsBudgetAndRunsNoMaskTwice) {
  Random random(7);
  for (int trial = 0; trial < 60; ++trial) {
    Problem problem{.units = 1 + random.Below(trial % 2 == 0 ? 12 : 140),
                    .metrics = {kComprehensiveness, kSufficiency},
                    .seed = static_cast<std::uint64_t>(trial)};
    const int levels = 1 + random.Below(4);
    for (int i = 0; i < levels; ++i) problem.sizes.push_back(1 + random.Below(problem.units));
    problem.budget_per_metric = levels + random.Below(200);

    const Outcome outcome = Climb(problem, Rugged());
    ASSERT_EQ(outcome.cells.size(), 2 * levels);
    for (const Cell& cell : outcome.cells) {
      const int size = problem.sizes[cell.level];
      EXPECT_EQ(cell.evaluations,
                CountSets(problem.units, size, problem.budget_per_metric / levels));
      EXPECT_EQ(cell.set.Count(), size);
      EXPECT_EQ(cell.log_odds, Rugged()(MaskFor(cell.metric, cell.set)));
    }
    const std::vector<Mask>& ran = outcome.work.masks;
    EXPECT_EQ(absl::flat_hash_set<Mask>(ran.begin(), ran.end()).size(), ran.size());
  }
}

TEST(ParallelLocalSearchTest, ProposesNoSetTwiceWhenTheSpaceIsAlmostUsedUp) {
  const Outcome outcome = Climb({10, {kSufficiency}, {5}, 251}, Rugged());
  EXPECT_EQ(outcome.work.masks.size(), 1 + 251);  // None of the 252 sets was looked up.
  EXPECT_EQ(outcome.cells[0].stop_reason, StopReason::kBudget);
}

TEST(ParallelLocalSearchTest, EachClimbMovesOneSwapFromItsOwnBestSet) {
  // The space is so large that no proposal is rejected as seen.
  const auto method = kParallelLocalSearch.Make({400, {kSufficiency}, {200}, 95}).value();
  const auto rounded = [](const Mask& mask) {
    return std::round(2.0 * Rugged()(mask));
  };  // Has ties.
  std::vector<Mask> current;
  std::vector<int> widths;
  for (Proposal round = method->Propose(false); !round.masks.empty();
       round = method->Propose(false)) {
    widths.push_back(static_cast<int>(round.masks.size()));
    std::vector<Score> scores;
    for (std::size_t climb = 0; climb < round.masks.size(); ++climb) {
      const Mask& mask = round.masks[climb];
      scores.push_back({rounded(mask)});
      if (climb == current.size()) {
        current.push_back(mask);
        continue;
      }
      EXPECT_EQ(Swaps(mask, current[climb]), 1);
      if (rounded(mask) > rounded(current[climb])) current[climb] = mask;
    }
    method->Observe(scores);
  }
  EXPECT_THAT(widths, ElementsAre(10, 10, 10, 10, 10, 10, 10, 10, 10, 5));
}

TEST(ParallelLocalSearchTest, FindsPlantedUnitsIncludingTheFirstAndLast) {
  std::vector<double> weights(40);
  weights[0] = weights[17] = weights[39] = 1;
  for (const Cell& cell :
       Climb({40, {kSufficiency, kComprehensiveness}, {3}, 2000}, Linear(weights)).cells) {
    EXPECT_THAT(cell.set.Ones(), ElementsAre(0, 17, 39));
  }
}

TEST(ParallelLocalSearchTest, OnATieTheFirstSetStands) {
  const Outcome outcome = Climb({30, {kSufficiency}, {4}, 50}, Constant(30, 1));
  EXPECT_EQ(outcome.cells[0].set, outcome.work.masks[1]);
}

TEST(ParallelLocalSearchTest, ACellDependsOnTheSeedAndNotOnTheOtherMetric) {
  const auto last_set = [](std::vector<Metric> metrics, std::uint64_t seed) {
    return Climb({60, std::move(metrics), {9}, 100, seed}, Rugged()).cells.back().set.Ones();
  };
  EXPECT_EQ(last_set({kSufficiency}, 5), last_set({kComprehensiveness, kSufficiency}, 5));
  EXPECT_NE(last_set({kSufficiency}, 5), last_set({kSufficiency}, 6));
}

TEST(ParallelLocalSearchTest, RefusesABudgetBelowOneEvaluationPerLevel) {
  EXPECT_THAT(kParallelLocalSearch.Make({9, {kSufficiency}, {1, 2, 3}, 2}),
              FailsWith(absl::StatusCode::kInvalidArgument, "at least 3"));
}

TEST(ParallelLocalSearchTest, ASeedKeepsItsResultsFromReleaseToRelease) {
  const Outcome outcome =
      Climb({30, {kSufficiency, kComprehensiveness}, {1, 4}, 200, 11}, Rugged());
  EXPECT_THAT(outcome.work.masks[1].Ones(), ElementsAre(25));
  EXPECT_THAT(outcome.cells[1].set.Ones(), ElementsAre(9, 13, 18, 25));
  EXPECT_THAT(outcome.cells[3].set.Ones(), ElementsAre(0, 18, 21, 23));
}

TEST(RandomSearchTest, TriesDistinctSetsUntilTheBudgetOrTheSetsRunOut) {
  for (const int budget : {1, 126, 127, 251, 252, 253}) {
    const Outcome outcome = Solve(kRandomSearch, {10, {kSufficiency}, {5}, budget}, Rugged());
    EXPECT_EQ(outcome.cells[0].evaluations, std::min(budget, 252));
    EXPECT_EQ(outcome.work.masks.size(), 1 + std::min(budget, 252));
    EXPECT_EQ(outcome.cells[0].stop_reason,
              budget < 252 ? StopReason::kBudget : StopReason::kExhausted);
  }
}

TEST(RandomSearchTest, DrawsEveryUnitOfALargeSpaceAboutEquallyOften) {
  const Outcome outcome = Solve(kRandomSearch, {40, {kSufficiency}, {10}, 2000}, Rugged());
  for (int unit = 0; unit < 40; ++unit) {
    const auto keeps = [&](const Mask& mask) { return mask[unit]; };
    // Four standard deviations.
    EXPECT_NEAR(std::ranges::count_if(outcome.work.masks, keeps), 501, 78) << unit;
  }
}

TEST(ExhaustiveSearchTest, NamesTheBudgetThatItsLargestLevelNeeds) {
  EXPECT_THAT(kExhaustiveSearch.Make({13, {kSufficiency}, {1, 2, 3, 7}, 4000}),
              FailsWith(absl::StatusCode::kInvalidArgument, "at least 6864 "));
  EXPECT_THAT(kExhaustiveSearch.Make({512, {kSufficiency}, {26, 52, 103, 256}, 100'000}),
              FailsWith(absl::StatusCode::kInvalidArgument, "No budget is that large"));
}

TEST(SearchTest, AFailedGradientEndsTheSearchWithItsError) {
  class Failing final : public Evaluator {
   public:
    void Evaluate(Round /*round*/, Done done) override { forward = std::move(done); }
    void Differentiate(GradientRound /*round*/, GradientsDone done) override {
      backward = std::move(done);
    }
    Done forward;
    GradientsDone backward;
  };
  const auto evaluator = std::make_shared<Failing>();
  absl::Status status;
  RunSearch(kTaylorSearch.Make({4, {kSufficiency}, {2}, 50}).value(), evaluator,
            {.units = 4, .head = Head::kSigmoid},
            [&](const absl::StatusOr<SearchResult>& result) { status = result.status(); });
  std::exchange(evaluator->forward, nullptr)(Logits{.values = {1}});
  std::exchange(evaluator->backward, nullptr)(absl::CancelledError("gone"));
  EXPECT_THAT(status, FailsWith(absl::StatusCode::kCancelled, "gone"));
}

TEST(SearchTest, MasksThatCellsShareAreChargedToEachAndRunOnce) {
  const Outcome outcome = Climb({2, {kSufficiency, kComprehensiveness}, {1, 1, 2}, 5000}, Rugged());
  EXPECT_EQ(outcome.work.masks.size(), 4);
  int evaluations = 0;
  for (const Cell& cell : outcome.cells) evaluations += cell.evaluations;
  EXPECT_EQ(evaluations, 10);
}

TEST(SearchTest, PastItsDeadlineItStillAnswersEveryCell) {
  const Outcome outcome = Climb({50, {kSufficiency, kComprehensiveness}, {3, 10, 50}, 900},
                                Rugged(), {.deadline = Clock::now()});
  ASSERT_EQ(outcome.cells.size(), 6);
  for (const Cell& cell : outcome.cells) {
    EXPECT_EQ(cell.evaluations, 1);
    EXPECT_EQ(cell.log_odds, Rugged()(MaskFor(cell.metric, cell.set)));
    EXPECT_EQ(cell.stop_reason, cell.level == 2 ? StopReason::kExhausted : StopReason::kDeadline);
  }
}

TEST(SearchTest, ProgressOnlyImprovesAndEndsAtTheAnswer) {
  std::vector<double> progress;
  const auto note = [&](const SearchResult& result) {
    progress.push_back(result.cells[0].log_odds);
  };
  const Outcome outcome = Climb({60, {kSufficiency}, {9}, 500}, Rugged(), {.on_progress = note});
  ASSERT_GT(progress.size(), 1);
  EXPECT_EQ(std::ranges::adjacent_find(progress, std::greater_equal()), progress.end());
  EXPECT_EQ(progress.back(), outcome.cells[0].log_odds);
}

TEST(ScoreMasksTest, GivesARowPerMaskAndRunsEachDistinctOneOnce) {
  FakeEvaluator evaluator(Linear({1, 1, 1}));
  const std::vector<Mask> masks = {Mask::None(3), Mask::All(3), Mask::None(3)};
  std::vector<float> values;
  ScoreMasks(evaluator, 3, masks,
             [&](const absl::StatusOr<Logits>& logits) { values = logits.value().values; });
  evaluator.RunToEnd();
  EXPECT_THAT(values, ElementsAre(3, 0, 3, 0));
  EXPECT_EQ(evaluator.work.masks.size(), 2);
}

}  // namespace
}  // namespace pith::explain
