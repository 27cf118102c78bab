// The promises that all methods share.
#include <algorithm>
#include <ostream>
#include <string>
#include <vector>

#include <absl/container/flat_hash_set.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/error.h"
#include "core/base/random.h"
#include "core/explain/level.h"
#include "core/explain/methods/common/salience.h"
#include "tests/core/explain/fake_model.h"

namespace pith::explain {
namespace {

using ::testing::ElementsAre;

enum class Kind { kSearch, kSalience, kAnchors };

struct Subject {
  const MethodInfo* method;
  Kind kind;
};

void PrintTo(const Subject& subject, std::ostream* out) { *out << subject.method->name; }

// Every row of the table. A method is held to the promises of a search unless it is named here.
std::vector<Subject> Subjects() {
  const std::vector salient = {&kLime, &kVanillaGradient, &kFadedGradient, &kIntegratedGradients,
                               &kGradientSearch};
  std::vector<Subject> subjects;
  for (const MethodInfo* method : kMethods) {
    const Kind other = method == &kAnchors ? Kind::kAnchors : Kind::kSearch;
    subjects.push_back({method, std::ranges::count(salient, method) > 0 ? Kind::kSalience : other});
  }
  return subjects;
}

class EveryMethodTest : public ::testing::TestWithParam<Subject> {
 protected:
  static Outcome Explain(const Problem& problem, const FakeModel& model, SearchOptions options = {},
                         int patience = FakeEvaluator::kPatient) {
    return Solve(*GetParam().method, problem, model, std::move(options), patience);
  }

  static bool IsGuided() { return GetParam().method == &kGuidedSearch; }

  static int MinimumBudget(Problem problem) {
    problem.budget_per_metric = 0;
    const absl::Status status = GetParam().method->Make(problem).status();
    EXPECT_EQ(ReasonOf(status), "BUDGET_TOO_SMALL");
    return std::stoi(ValuesOf(status).at("minimum"));
  }

  // Of up to 9 units, with the least budget or up to 300 more.
  static Problem DrawProblem(Random& random) {
    Problem problem{.units = 1 + random.Below(9),
                    .metrics = {kComprehensiveness, kSufficiency},
                    .seed = random.Bits(),
                    .head = static_cast<Head>(random.Below(3)),
                    .cost_per_mask = random.Below(2) == 0 ? 1 : 1 + random.Below(10)};
    problem.sizes.resize(1 + random.Below(4));
    for (int& size : problem.sizes) size = 1 + random.Below(problem.units);
    problem.budget_per_metric = MinimumBudget(problem) + random.Below(4) * random.Below(100);
    return problem;
  }

  // Each cell holds a set of a size that the method allows, with that set's own score.
  static void ExpectAnswers(const SearchResult& result, const Problem& problem,
                            const FakeModel& model) {
    ASSERT_EQ(result.cells.size(), problem.metrics.size() * problem.levels());
    ASSERT_EQ(result.evaluations.size(), problem.metrics.size());
    ASSERT_EQ(result.saliences.size(),
              GetParam().kind == Kind::kSalience || IsGuided() ? problem.metrics.size() : 0);
    for (int i = 0; i < std::ssize(result.cells); ++i) {
      const Cell& cell = result.cells[i];
      const int metric = i / problem.levels();
      const int size = problem.sizes[i % problem.levels()];
      ASSERT_EQ(cell.set.size(), problem.units);
      EXPECT_EQ(cell.metric, problem.metrics[metric]);
      EXPECT_EQ(cell.log_odds, model(MaskFor(cell.metric, cell.set)));
      EXPECT_LE(result.evaluations[metric], problem.budget_per_metric);
      EXPECT_EQ(cell.anchor.has_value(), GetParam().kind == Kind::kAnchors);
      EXPECT_LE(cell.set.Count(), size);
      if (GetParam().kind == Kind::kSearch) {
        EXPECT_EQ(cell.set.Count(), size);
      } else if (GetParam().kind == Kind::kSalience) {
        EXPECT_EQ(result.saliences[metric].metric, cell.metric);
        EXPECT_EQ(cell.set, MostImportant(result.saliences[metric].importances, size));
      }
    }
  }
};

TEST_P(EveryMethodTest, FindsPlantedUnitsIncludingTheFirstAndLast) {
  // The decision needs all three.
  std::vector<double> weights(14, -0.01);
  weights[0] = weights[6] = weights[13] = 2;
  for (const Head head : {Head::kSoftmax, Head::kSigmoid, Head::kRegression}) {
    const Problem problem{14, {kSufficiency, kComprehensiveness}, {3}, 1500, 1, head};
    const double threshold = head == Head::kRegression ? 0 : 0.5;
    for (const Cell& cell :
         Explain(problem, Linear(weights, -4.5), {.threshold = threshold}).cells) {
      EXPECT_THAT(cell.set.Ones(), ElementsAre(0, 6, 13));
    }
  }
}

TEST_P(EveryMethodTest, AcceptsExactlyTheBudgetsFromTheMinimumThatItNames) {
  Random random(1);
  for (int trial = 0; trial < 20; ++trial) {
    Problem problem = DrawProblem(random);
    problem.budget_per_metric = MinimumBudget(problem);
    ExpectAnswers(Explain(problem, Rugged()), problem, Rugged());
    --problem.budget_per_metric;
    EXPECT_EQ(ReasonOf(GetParam().method->Make(problem).status()), "BUDGET_TOO_SMALL");
  }
}

TEST_P(EveryMethodTest, ChargesForAllThatRunsAndStaysWithinItsBudget) {
  Random random(2);
  for (int trial = 0; trial < 60; ++trial) {
    Problem problem = DrawProblem(random);
    problem.metrics = {problem.metrics[trial % 2]};
    // In a large space few masks are looked up, so one that was not charged would show.
    if (trial % 3 == 0 && GetParam().method != &kExhaustiveSearch) problem.units += 70;
    const Outcome outcome = Explain(problem, Rugged());
    ExpectAnswers(outcome, problem, Rugged());
    const std::vector<Mask>& masks = outcome.work.masks;
    EXPECT_LE((std::ssize(masks) - 1) * problem.cost_per_mask + 2 * std::ssize(outcome.work.probes),
              outcome.evaluations[0]);
    EXPECT_EQ(absl::flat_hash_set<Mask>(masks.begin(), masks.end()).size(), masks.size());
    for (const Cell& cell : outcome.cells) EXPECT_NE(cell.stop_reason, StopReason::kDeadline);
  }
}

TEST_P(EveryMethodTest, NeverBeatsBruteForceAndEqualsItWhenExhausted) {
  Random random(3);
  for (int trial = 0; trial < 30; ++trial) {
    const Problem problem = DrawProblem(random);
    for (const Cell& cell : Explain(problem, Rugged()).cells) {
      const double best = BruteForce(Rugged(), problem.units, cell.set.Count(), cell.metric);
      EXPECT_FALSE(IsBetter(cell.metric, cell.log_odds, best));
      if (GetParam().method == &kExhaustiveSearch || cell.stop_reason == StopReason::kExhausted) {
        const int cost = GetParam().method == &kTaylorSearch ? 2 : problem.cost_per_mask;
        EXPECT_EQ(cell.log_odds, best);
        EXPECT_EQ(cell.stop_reason, StopReason::kExhausted);
        const int size = problem.sizes[cell.level];
        const bool shared =
            IsGuided() &&
            std::ranges::find(problem.sizes, size) - problem.sizes.begin() < cell.level;
        EXPECT_EQ(cell.evaluations, shared ? 0 : cost * CountSets(problem.units, size, 999));
      }
    }
  }
}

TEST_P(EveryMethodTest, HandlesALevelOfEveryUnit) {
  for (const int units : {1, 5}) {
    const Problem problem{units, {kSufficiency, kComprehensiveness}, {units}, 100};
    const Outcome outcome = Explain(problem, Rugged());
    ExpectAnswers(outcome, problem, Rugged());
    for (const Cell& cell : outcome.cells) {
      EXPECT_EQ(cell.stop_reason == StopReason::kExhausted, GetParam().kind == Kind::kSearch);
    }
  }
}

TEST_P(EveryMethodTest, AResultDependsOnNeitherTheOtherMetricNorTheTrace) {
  Random random(4);
  for (int trial = 0; trial < 20; ++trial) {
    Problem problem = DrawProblem(random);
    const Outcome both = Explain(problem, Rugged());
    problem.metrics = {kSufficiency};
    problem.trace = true;
    const Outcome alone = Explain(problem, Rugged());
    EXPECT_EQ(alone.evaluations[0], both.evaluations[1]);
    for (const Cell& cell : alone.cells) {
      const Cell& other = both.cells[problem.levels() + cell.level];
      EXPECT_EQ(cell.set, other.set);
      EXPECT_EQ(cell.evaluations, other.evaluations);
      EXPECT_EQ(cell.stop_reason, other.stop_reason);
    }
    if (!alone.saliences.empty()) {
      EXPECT_EQ(alone.saliences[0].importances, both.saliences[1].importances);
    }
  }
}

TEST_P(EveryMethodTest, ATraceRisesInEvaluationsAndEndsAtTheAnswer) {
  const Problem problem{.units = 9,
                        .metrics = {kSufficiency, kComprehensiveness},
                        .sizes = {1, 4},
                        .budget_per_metric = 300,
                        .trace = true};
  const Outcome outcome = Explain(problem, Rugged());
  ASSERT_EQ(outcome.traces.size(), 4);
  for (int i = 0; i < 4; ++i) {
    const std::vector<TracePoint>& trace = outcome.traces[i];
    ASSERT_FALSE(trace.empty());
    EXPECT_EQ(trace.size(), outcome.traces[i ^ 1].size());
    EXPECT_EQ(trace.back().evaluations, outcome.evaluations[i / 2]);
    EXPECT_EQ(trace.back().log_odds, outcome.cells[i].log_odds);
    for (std::size_t point = 1; point < trace.size(); ++point) {
      EXPECT_THAT(trace[point].evaluations - trace[point - 1].evaluations,
                  ::testing::AllOf(::testing::Gt(0), ::testing::Le(IsGuided() ? 24 : 20)));
    }
  }
}

TEST_P(EveryMethodTest, ReportsProgressOnlyWithEveryCellAnswered) {
  const Problem problem{9, {kSufficiency, kComprehensiveness}, {1, 4}, 600};
  int reports = 0;
  Explain(problem, Rugged(), {.on_progress = [&](const SearchResult& result) {
            ++reports;
            ExpectAnswers(result, problem, Rugged());
          }});
  EXPECT_GT(reports, 0);
}

TEST_P(EveryMethodTest, PastItsDeadlineAnswersWithAlmostNoWork) {
  const Problem problem{12, {kSufficiency, kComprehensiveness}, {3, 6}, 100'000};
  const Outcome outcome = Explain(problem, Rugged(), {.deadline = Clock::now()});
  ExpectAnswers(outcome, problem, Rugged());
  EXPECT_LE(outcome.work.masks.size() + outcome.work.probes.size(), 1 + 2 * 4);
  // Integrated Gradients needs both ends of its path.
  EXPECT_LE(outcome.work.probes.size(), GetParam().method == &kIntegratedGradients ? 2 : 1);
  for (const Cell& cell : outcome.cells) {
    EXPECT_EQ(cell.stop_reason, GetParam().method == &kVanillaGradient ? StopReason::kComplete
                                                                       : StopReason::kDeadline);
  }
}

TEST_P(EveryMethodTest, AnswersWhereverTheDeadlineCutsARound) {
  const Problem problem{9, {kSufficiency, kComprehensiveness}, {2, 4}, 260};
  for (int patience = 0; patience < 200; patience += 1 + patience / 100 * 6) {
    const Outcome outcome = Explain(problem, Rugged(), {}, patience);
    ExpectAnswers(outcome, problem, Rugged());
    for (const Cell& cell : outcome.cells) EXPECT_NE(cell.stop_reason, StopReason::kRunning);
  }
}

TEST_P(EveryMethodTest, RoundsStaySmallAtTheLargestInputAndBudget) {
  const bool exhaustive = GetParam().method == &kExhaustiveSearch;
  Problem problem{512, {kSufficiency, kComprehensiveness}, {26, 52, 103, 256}, 100'000};
  if (exhaustive) problem = {16, problem.metrics, {1, 2, 4, 8}, 100'000};
  const Outcome outcome = Explain(problem, Rugged(), {}, 1100);
  ExpectAnswers(outcome, problem, Rugged());
  EXPECT_LE(outcome.work.widest_round, 1 + 8 * 64);
}

TEST_P(EveryMethodTest, NeedsWhatItsRowSays) {
  const Work work = Explain({9, {kSufficiency}, {2}, 200}, Rugged()).work;
  const MethodNeeds& needs = GetParam().method->needs;
  EXPECT_EQ(needs.gradients, !work.probes.empty());
  EXPECT_EQ(needs.mask_token, work.variable == Variable::kPathFromMaskToken);
  EXPECT_EQ(needs.attention_mask, work.variable == Variable::kMask);
}

INSTANTIATE_TEST_SUITE_P(, EveryMethodTest, ::testing::ValuesIn(Subjects()),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace pith::explain
