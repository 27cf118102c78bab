#include "core/explain/search.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <optional>
#include <set>
#include <utility>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/random.h"
#include "core/explain/level.h"
#include "core/explain/parallel_local_search.h"
#include "core/explain/scoring.h"
#include "tests/support/status.h"

namespace pith::explain {
namespace {

using ::testing::ElementsAre;
using testing::FailsWith;

constexpr Metric kSufficiency = Metric::kSufficiency;
constexpr Metric kComprehensiveness = Metric::kComprehensiveness;

using Model = std::function<float(const Mask&)>;

// Has no structure for a search to lean on.
float Rugged(const Mask& mask) {
  double sum = 0;
  for (const int unit : mask.Ones()) sum += std::sqrt(unit + 2);
  return static_cast<float>(std::sin(97 * sum));
}

// A one-logit model whose rounds run when the test says so.
class FakeEvaluator final : public Evaluator {
 public:
  explicit FakeEvaluator(Model model) : model_(std::move(model)) {}

  void Evaluate(Round round, Done done) override {
    round_ = std::move(round);
    done_ = std::move(done);
  }

  void RunToEnd() {
    while (done_) {
      if (Clock::now() >= round_.deadline) round_.masks.resize(round_.required);
      Logits logits;
      for (const Mask& mask : round_.masks) {
        ran.push_back(mask.Ones());
        logits.values.push_back(model_(mask));
      }
      std::exchange(done_, nullptr)(std::move(logits));
    }
  }

  std::vector<std::vector<int>> ran;

 private:
  Model model_;
  Round round_;
  Done done_;
};

struct Outcome {
  std::vector<Cell> cells;
  std::vector<std::vector<int>> ran;
};

Outcome Solve(const Problem& problem, const Model& model, SearchOptions options = {}) {
  const auto evaluator = std::make_shared<FakeEvaluator>(model);
  options.units = problem.units;
  options.head = Head::kSigmoid;
  Outcome outcome;
  RunSearch(
      MakeParallelLocalSearch(problem).value(), evaluator, std::move(options),
      [&](const absl::StatusOr<SearchResult>& result) { outcome.cells = result.value().cells; });
  evaluator->RunToEnd();
  outcome.ran = evaluator->ran;
  return outcome;
}

double BruteForce(int units, int size, Metric metric) {
  std::vector<double> scores;
  for (unsigned bits = 0; bits < 1U << units; ++bits) {
    if (std::popcount(bits) != size) continue;
    Mask mask = Mask::None(units);
    for (int unit = 0; unit < units; ++unit) {
      if (((bits >> unit & 1U) != 0) == (metric == kSufficiency)) mask.Set(unit);
    }
    scores.push_back(Rugged(mask));
  }
  return metric == kSufficiency ? std::ranges::max(scores) : std::ranges::min(scores);
}

int Swaps(const Mask& a, const Mask& b) {
  return static_cast<int>(std::ranges::count_if(a.Ones(), [&](int unit) { return !b[unit]; }));
}

TEST(ParallelLocalSearchTest, EqualsBruteForceWheneverTheSpaceFitsTheBudget) {
  for (int units = 1; units <= 11; ++units) {
    for (int size = 1; size <= units; ++size) {
      const int sets = CountSets(units, size, 1000);
      for (const Cell& cell :
           Solve({units, {kSufficiency, kComprehensiveness}, {size}, sets}, Rugged).cells) {
        EXPECT_EQ(cell.log_odds, BruteForce(units, size, cell.metric));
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

    const Outcome outcome = Solve(problem, Rugged);
    ASSERT_EQ(outcome.cells.size(), 2 * levels);
    for (const Cell& cell : outcome.cells) {
      const int size = problem.sizes[cell.level];
      EXPECT_EQ(cell.evaluations,
                CountSets(problem.units, size, problem.budget_per_metric / levels));
      EXPECT_EQ(cell.set.Count(), size);
      EXPECT_EQ(cell.log_odds, Rugged(MaskFor(cell.metric, cell.set)));
    }
    EXPECT_EQ(std::set(outcome.ran.begin(), outcome.ran.end()).size(), outcome.ran.size());
  }
}

TEST(ParallelLocalSearchTest, ProposesNoSetTwiceWhenTheSpaceIsAlmostUsedUp) {
  const Outcome outcome = Solve({10, {kSufficiency}, {5}, 251}, Rugged);
  EXPECT_EQ(outcome.ran.size(), 1 + 251);  // None of the 252 sets was looked up.
  EXPECT_EQ(outcome.cells[0].stop_reason, StopReason::kBudget);
}

TEST(ParallelLocalSearchTest, EachClimbMovesOneSwapFromItsOwnBestSet) {
  // The space is so large that no proposal is rejected as seen.
  const auto method = MakeParallelLocalSearch({400, {kSufficiency}, {200}, 95}).value();
  const auto rounded = [](const Mask& mask) {
    return std::round(2.0 * Rugged(mask));
  };  // Has ties.
  std::vector<Mask> current;
  std::vector<int> widths;
  for (Proposal round = method->Propose(); !round.masks.empty(); round = method->Propose()) {
    widths.push_back(static_cast<int>(round.masks.size()));
    std::vector<double> scores;
    for (std::size_t climb = 0; climb < round.masks.size(); ++climb) {
      const Mask& mask = round.masks[climb];
      scores.push_back(rounded(mask));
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
  const Model planted = [](const Mask& mask) {
    return static_cast<float>(
        std::ranges::count_if(std::vector{0, 17, 39}, [&](int unit) { return mask[unit]; }));
  };
  for (const Cell& cell :
       Solve({40, {kSufficiency, kComprehensiveness}, {3}, 2000}, planted).cells) {
    EXPECT_THAT(cell.set.Ones(), ElementsAre(0, 17, 39));
  }
}

TEST(ParallelLocalSearchTest, OnATieTheFirstSetStands) {
  const Outcome outcome = Solve({30, {kSufficiency}, {4}, 50}, [](const Mask&) { return 1.0F; });
  EXPECT_EQ(outcome.cells[0].set.Ones(), outcome.ran[1]);
}

TEST(ParallelLocalSearchTest, ACellDependsOnTheSeedAndNotOnTheOtherMetric) {
  const auto last_set = [](std::vector<Metric> metrics, std::uint64_t seed) {
    return Solve({60, std::move(metrics), {9}, 100, seed}, Rugged).cells.back().set.Ones();
  };
  EXPECT_EQ(last_set({kSufficiency}, 5), last_set({kComprehensiveness, kSufficiency}, 5));
  EXPECT_NE(last_set({kSufficiency}, 5), last_set({kSufficiency}, 6));
}

TEST(ParallelLocalSearchTest, RefusesABudgetBelowOneEvaluationPerLevel) {
  EXPECT_THAT(MakeParallelLocalSearch({9, {kSufficiency}, {1, 2, 3}, 2}),
              FailsWith(absl::StatusCode::kInvalidArgument, "at least 3"));
}

TEST(SearchTest, MasksThatCellsShareAreChargedToEachAndRunOnce) {
  const Outcome outcome = Solve({2, {kSufficiency, kComprehensiveness}, {1, 1, 2}, 5000}, Rugged);
  EXPECT_EQ(outcome.ran.size(), 4);
  int evaluations = 0;
  for (const Cell& cell : outcome.cells) evaluations += cell.evaluations;
  EXPECT_EQ(evaluations, 10);
}

TEST(SearchTest, PastItsDeadlineItStillAnswersEveryCell) {
  const Outcome outcome = Solve({50, {kSufficiency, kComprehensiveness}, {3, 10, 50}, 900}, Rugged,
                                {.deadline = Clock::now()});
  ASSERT_EQ(outcome.cells.size(), 6);
  for (const Cell& cell : outcome.cells) {
    EXPECT_EQ(cell.evaluations, 1);
    EXPECT_EQ(cell.log_odds, Rugged(MaskFor(cell.metric, cell.set)));
    EXPECT_EQ(cell.stop_reason, cell.level == 2 ? StopReason::kExhausted : StopReason::kDeadline);
  }
}

TEST(SearchTest, ProgressOnlyImprovesAndEndsAtTheAnswer) {
  std::vector<double> progress;
  const auto note = [&](const SearchResult& result) {
    progress.push_back(result.cells[0].log_odds);
  };
  const Outcome outcome = Solve({60, {kSufficiency}, {9}, 500}, Rugged, {.on_progress = note});
  ASSERT_GT(progress.size(), 1);
  EXPECT_EQ(std::ranges::adjacent_find(progress, std::greater_equal()), progress.end());
  EXPECT_EQ(progress.back(), outcome.cells[0].log_odds);
}

TEST(ScoreMasksTest, GivesARowPerMaskAndRunsEachDistinctOneOnce) {
  FakeEvaluator evaluator([](const Mask& mask) { return static_cast<float>(mask.Count()); });
  const std::vector<Mask> masks = {Mask::None(3), Mask::All(3), Mask::None(3)};
  std::vector<float> values;
  ScoreMasks(evaluator, 3, masks,
             [&](const absl::StatusOr<Logits>& logits) { values = logits.value().values; });
  evaluator.RunToEnd();
  EXPECT_THAT(values, ElementsAre(3, 0, 3, 0));
  EXPECT_EQ(evaluator.ran.size(), 2);
}

}  // namespace
}  // namespace pith::explain
