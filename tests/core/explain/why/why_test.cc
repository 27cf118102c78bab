#include "core/explain/why/why.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/core/explain/fake_model.h"

namespace pith::explain {
namespace {

using ::testing::ElementsAre;

struct Answer : WhyResult {
  Work work;
};

Answer Ask(const WhyProblem& problem, const FakeModel& model,
           int patience = FakeEvaluator::kPatient) {
  const auto evaluator = std::make_shared<FakeEvaluator>(model, problem.question.head, patience);
  std::optional<WhyResult> result;
  RunWhy(problem, evaluator,
         [&](absl::StatusOr<WhyResult> found) { result = std::move(found).value(); });
  evaluator->RunToEnd();
  return {std::move(result).value(), std::move(evaluator->work)};
}

WhyProblem AboutOneLogit(int units, bool draft = false) {
  return {.units = units,
          .question = {.head = Head::kSigmoid, .threshold = 0.5, .tolerance = 0.05},
          .budget = 400,
          .draft = draft};
}

using Job = std::function<bool(const Mask& set)>;

// Whether a set is enough, and whether it flips, straight from the definitions.
std::pair<Job, Job> JobsOf(const WhyProblem& problem, const FakeModel& model) {
  const auto p = [=, head = problem.question.head](const Mask& mask) {
    return head == Head::kRegression ? model(mask) : 1 / (1 + std::exp(-double{model(mask)}));
  };
  // Of two labels that tie, the first is predicted.
  const double threshold = problem.question.threshold.value_or(std::nextafter(0.5, 1));
  const double whole = p(Mask::All(problem.units));
  const bool above = whole >= threshold;
  return {[=, tolerance = problem.question.tolerance](const Mask& set) {
            return (p(set) >= threshold) == above &&
                   (above ? 1 : -1) * (whole - p(set)) <= tolerance;
          },
          [=](const Mask& set) { return (p(~set) >= threshold) != above; }};
}

std::optional<int> FewestFor(const Job& job, int units) {
  for (int size = 0; size <= units; ++size) {
    if (std::ranges::any_of(AllSets(units, size), job)) return size;
  }
  return std::nullopt;
}

void ExpectTrue(const Evidence& evidence, const Job& job, float logit) {
  EXPECT_TRUE(job(evidence.set));
  EXPECT_EQ(evidence.logits.back(), logit);
  for (const int unit : evidence.set.Ones()) {
    Mask less = evidence.set;
    less.Flip(unit);
    EXPECT_FALSE(evidence.minimal && job(less));
  }
  if (evidence.proven) {
    EXPECT_EQ(evidence.set.Count(), FewestFor(job, evidence.set.size()));
  }
}

TEST(WhyTest, EveryClaimHoldsOnTheExactModelWhateverTheDraftTheBudgetAndTheDeadline) {
  Random random(1);
  for (int trial = 0; trial < 300; ++trial) {
    SCOPED_TRACE(trial);
    WhyProblem problem = AboutOneLogit(1 + random.Below(8), /*draft=*/random.Below(2) == 0);
    problem.question = {.head = static_cast<Head>(random.Below(3)),
                        .tolerance = 0.1 * random.Below(3)};
    if (problem.question.head != Head::kSoftmax) problem.question.threshold = random.Uniform();
    problem.cost_per_mask = 1 + random.Below(3);
    problem.budget =
        trial % 3 == 0 ? LeastWhyBudget(problem.cost_per_mask) + random.Below(30) : 3000;
    const int patience = trial % 3 == 1 ? random.Below(30) : FakeEvaluator::kPatient;
    const FakeModel model = WithDraft(
        trial % 4 == 0 ? Rugged() : Linear(DrawWeights(problem.units, random), random.Normal() / 2),
        random.Uniform());
    const Answer answer = Ask(problem, model, patience);

    const auto [enough, flips] = JobsOf(problem, model);
    ExpectTrue(answer.enough, enough, model(answer.enough.set));
    if (answer.flip) ExpectTrue(*answer.flip, flips, model(~answer.flip->set));
    EXPECT_EQ(answer.same_when_empty, !flips(Mask::All(problem.units)));
    EXPECT_TRUE(answer.flip || answer.same_when_empty);

    const auto masks = std::ssize(answer.work.masks) + std::ssize(answer.work.drafts) - 1;
    EXPECT_EQ(answer.evaluations,
              masks * problem.cost_per_mask + 2 * std::ssize(answer.work.probes));
    EXPECT_LE(answer.evaluations, problem.budget);
    const bool complete = answer.stop_reason == StopReason::kComplete;
    EXPECT_TRUE(complete || trial % 3 != 2);
    EXPECT_TRUE(!complete || (answer.enough.minimal && (!answer.flip || answer.flip->minimal)));
  }
}

TEST(WhyTest, OneDecisiveUnitIsProvenInFourRoundsOrThreeWithoutADraft) {
  std::vector<double> weights(50, 0.01);
  weights[31] = 8;
  for (const bool draft : {false, true}) {
    const Answer answer = Ask(AboutOneLogit(50, draft), Linear(weights, -4));
    EXPECT_LE(answer.work.rounds, draft ? 4 : 3);
    for (const Evidence& evidence : {answer.enough, answer.flip.value()}) {
      EXPECT_THAT(evidence.set.Ones(), ElementsAre(31));
      EXPECT_TRUE(evidence.proven);
    }
  }
}

TEST(WhyTest, ALogitUnderTheThresholdIsExplainedByWhatHoldsItDown) {
  const Answer answer = Ask(AboutOneLogit(4), Linear({1, -9, 0.5, 0}, 2));
  EXPECT_THAT(answer.importances, ElementsAre(-1, 9, -0.5, 0));
  EXPECT_THAT(answer.enough.set.Ones(), ElementsAre(1));
  EXPECT_THAT(answer.flip.value().set.Ones(), ElementsAre(1));
}

TEST(WhyTest, ADecisionThatTheEmptyInputGivesNeedsNothingAndMayStillFlip) {
  const Answer unmoved = Ask(AboutOneLogit(20), Linear(std::vector(20, 0.1), 6));
  EXPECT_TRUE(unmoved.same_when_empty);
  EXPECT_EQ(unmoved.enough.set.Count(), 0);
  EXPECT_FALSE(unmoved.flip);
  EXPECT_EQ(unmoved.stop_reason, StopReason::kComplete);

  const Answer moved = Ask(AboutOneLogit(3), Linear({-9, 9, 0}, 6));
  EXPECT_TRUE(moved.same_when_empty);
  EXPECT_THAT(moved.flip.value().set.Ones(), ElementsAre(1));
}

TEST(WhyTest, ARegressionHeadWithoutAThresholdHasNothingToFlip) {
  WhyProblem problem = AboutOneLogit(4);
  problem.question = {.head = Head::kRegression, .tolerance = 0.25};
  const Answer answer = Ask(problem, Linear({-0.1, -2, -1, 0}, 5));
  EXPECT_THAT(answer.enough.set.Ones(), ElementsAre(1, 2));
  EXPECT_FALSE(answer.flip);
  EXPECT_FALSE(answer.same_when_empty);
}

TEST(WhyTest, PaddingThatTheGradientRanksFirstIsLeftOut) {
  std::vector<double> weights(30);
  weights[4] = weights[20] = 5;
  FakeModel model = Linear(weights, -6);
  weights[1] = weights[2] = weights[9] = 6;
  model.gradient = Linear(weights).gradient;
  const Answer answer = Ask(AboutOneLogit(30, /*draft=*/true), model);
  EXPECT_THAT(answer.enough.set.Ones(), ElementsAre(4, 20));
  EXPECT_EQ(answer.flip.value().set.Count(), 1);
}

TEST(WhyTest, AFlipThatOnlyTheDraftSawDoesNotEndTheSearch) {
  std::vector<double> weights(40);
  std::fill_n(weights.begin(), 12, 1);
  FakeModel model = Linear(weights, -0.5);
  model.draft_error = [](const Presence& x) { return x[0] == 0 && x[1] == 1 ? -20 : 0; };
  EXPECT_EQ(Ask(AboutOneLogit(40, /*draft=*/true), model).flip.value().set.Count(), 12);
}

TEST(WhyTest, AFlipThatTheDraftJustMissedIsScoredExactly) {
  FakeModel model = Linear({2, -1.05}, 1);
  model.draft_error = [](const Presence&) { return 0.1; };
  EXPECT_THAT(Ask(AboutOneLogit(2, /*draft=*/true), model).flip.value().set.Ones(), ElementsAre(0));
}

TEST(WhyTest, ManyNeedlessMembersGoInFewRounds) {
  // Every other one of the top sixty units is needed.
  std::vector<double> seen(200);
  for (int unit = 0; unit < 60; ++unit) seen[unit] = 60 - unit;
  const FakeModel model{[](const Presence& x) {
                          double all = 1;
                          for (int unit = 0; unit < 60; unit += 2) all *= x[unit];
                          return 10 * all - 5;
                        },
                        Linear(seen).gradient};
  const Answer answer = Ask(AboutOneLogit(200), model);
  EXPECT_EQ(answer.enough.set.Count(), 30);
  EXPECT_TRUE(answer.enough.minimal);
  EXPECT_LT(answer.work.rounds, 20);
}

TEST(WhyTest, InALongTextASentenceLeadsToAWordThatTheGradientMissed) {
  WhyProblem problem = AboutOneLogit(400);
  for (int unit = 0; unit < 400; ++unit) problem.sentences.push_back(unit / 10);
  // Only the pair decides, and the gradient sees one of the two.
  Random random(2);
  std::vector<double> seen = DrawWeights(400, random);
  seen[253] = 30;
  seen[257] = -0.5;
  const FakeModel model{[](const Presence& x) { return 10 * x[253] * x[257] - 5; },
                        Linear(seen).gradient};
  const Answer answer = Ask(problem, model);
  EXPECT_THAT(answer.enough.set.Ones(), ElementsAre(253, 257));
  EXPECT_LT(answer.evaluations, 200);
}

TEST(WhyTest, PastItsDeadlineItStillAnswersFromTheRankingAndSaysSo) {
  std::vector<double> weights(40, 0.01);
  weights[3] = weights[8] = weights[21] = 3;
  WhyProblem problem = AboutOneLogit(40, /*draft=*/true);
  problem.deadline = Clock::now();
  const Answer answer = Ask(problem, Linear(weights, -5));
  EXPECT_EQ(answer.stop_reason, StopReason::kDeadline);
  EXPECT_THAT(answer.enough.set.Ones(), ::testing::IsSupersetOf({3, 8, 21}));
  EXPECT_LE(answer.enough.set.Count(), 4);
  EXPECT_FALSE(answer.enough.minimal);
  EXPECT_LT(answer.evaluations, 16);
}

}  // namespace
}  // namespace pith::explain
