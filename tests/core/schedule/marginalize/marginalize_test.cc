#include "core/schedule/marginalize/marginalize.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <future>
#include <numeric>
#include <set>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/schedule/marginalize/mixture.h"
#include "tests/support/rounds.h"
#include "tests/support/status.h"

namespace pith::schedule {
namespace {

using explain::Head;

// The vocabulary: a first token, two words, and the mask token.
constexpr int kYes = 1;
constexpr int kNo = 2;
constexpr int kBlank = 3;

using Ids = std::vector<int>;

// Gives `logits(ids in reading order, position of the head's token)` for each row.
class RuleBackend final : public Backend {
 public:
  using Rule = std::function<std::vector<float>(const Ids&, int)>;
  explicit RuleBackend(Rule logits) : logits_(std::move(logits)) {}

  absl::StatusOr<explain::Logits> Forward(const Batch& batch) const override {
    explain::Logits all;
    for (int row = 0; row < batch.rows(); ++row) {
      Ids ids(batch.length(row));
      for (int i = batch.row_starts[row]; i < batch.row_starts[row + 1]; ++i) {
        ids.at(batch.positions[batch.tokens[i]]) = batch.ids[batch.tokens[i]];
      }
      const auto logits = logits_(ids, batch.positions[batch.tokens[batch.head_token(row)]]);
      all.labels = static_cast<int>(logits.size());
      all.values.insert(all.values.end(), logits.begin(), logits.end());
    }
    return all;
  }

 private:
  Rule logits_;
};

class MarginalizeTest : public ::testing::Test {
 protected:
  // The input is three "no"s, and the classifier's output is the number of "yes"es.
  std::shared_ptr<explain::Evaluator> Open(RuleBackend::Rule language_model, Marginalize options) {
    options.head = Head::kRegression;
    options.language_model = std::make_shared<LanguageModel>(
        LanguageModel{std::make_shared<RuleBackend>(std::move(language_model)), {kYes, kNo}});
    session_ = scheduler_.Open(
        {.backend = std::make_shared<RuleBackend>([this](const Ids& ids, int) {
           classified_.push_back(ids);
           return std::vector{static_cast<float>(std::ranges::count(ids, kYes))};
         }),
         .sequence = {.tokens = {{0}, {kNo, 0, 0}, {kNo, 0, 1}, {kNo, 0, 2}}, .mask_id = kBlank}});
    return Marginalized(session_, options);
  }

  static std::vector<float> Run(explain::Evaluator& evaluator, explain::Round round) {
    return testing::StartRound(evaluator, std::move(round)).get().value().values;
  }

  // "Yes" one time in five, but for the special tokens, which it likes best.
  static std::vector<float> Biased(const Ids& ids, int position) {
    EXPECT_EQ(ids[position], kBlank);
    return {50, 0, std::log(4.0F), 50};
  }

  std::vector<Ids> classified_;
  Scheduler scheduler_{{.max_batch_tokens = 100}};
  std::shared_ptr<Session> session_;  // Under the latest Open().
};

TEST_F(MarginalizeTest, EqualWeightsGiveTheLanguageModelsMeanWithoutSpecialTokens) {
  const auto evaluator = Open(Biased, {.completions = 2000, .uniform = true});
  const std::vector<float> means =
      Run(*evaluator, {{explain::Mask::All(3), explain::Mask::None(3)}});
  EXPECT_EQ(means[0], 0);
  EXPECT_NEAR(means[1], 3 * 0.2, 4 * std::sqrt(3 * 0.2 * 0.8 / 2000));
  for (const Ids& ids : classified_) {
    EXPECT_EQ(std::ranges::count(ids, kYes) + std::ranges::count(ids, kNo), 3);
  }
  EXPECT_EQ(session_->usage().rows, 1 + 2000);
  EXPECT_EQ(session_->usage().language_model_rows, 3 * 2000);
}

TEST_F(MarginalizeTest, ByDefaultCompletionsWeighAsTheirLikelihood) {
  const float mean = Run(*Open(Biased, {.completions = 30}), {{explain::Mask::None(3)}})[0];
  double sum = 0;
  double total = 0;
  for (const Ids& ids : classified_) {
    const auto yeses = static_cast<double>(std::ranges::count(ids, kYes));
    const double likelihood = std::pow(0.2, yeses) * std::pow(0.8, 3 - yeses);
    sum += likelihood * yeses;
    total += likelihood;
  }
  EXPECT_GT(sum, 0);
  EXPECT_NEAR(mean, sum / total, 1e-6);
}

TEST_F(MarginalizeTest, BlanksAreFilledInUniformOrderAndEachDrawSeesThoseBefore) {
  const auto yes_first = [](const Ids& ids, int) {
    return std::vector<float>{0, std::ranges::count(ids, kBlank) == 3 ? 50.0F : -50.0F, 0, 0};
  };
  EXPECT_FLOAT_EQ(Run(*Open(yes_first, {.completions = 900}), {{explain::Mask::None(3)}})[0], 1);
  for (int position = 1; position <= 3; ++position) {
    const auto first =
        std::ranges::count(classified_, kYes, [&](auto& ids) { return ids[position]; });
    EXPECT_NEAR(static_cast<double>(first), 300, 4 * std::sqrt(200));
  }
}

TEST_F(MarginalizeTest, AMasksScoreDependsOnTheSeedAndNotOnItsRound) {
  Random random(0);
  std::vector<explain::Mask> masks = testing::RandomMasks(random, 3, 12);
  masks.push_back(explain::Mask::None(3));
  const std::vector<float> together = Run(*Open(Biased, {.seed = 1}), {masks});
  for (std::size_t i = 0; i < masks.size(); ++i) {
    EXPECT_EQ(Run(*Open(Biased, {.seed = 1}), {{masks[i]}})[0], together[i]);
  }
  EXPECT_NE(Run(*Open(Biased, {.seed = 2}), {masks}), together);
}

TEST_F(MarginalizeTest, PastTheDeadlineOnlyTheRequiredMasksAreCompleted) {
  const std::vector masks(9, explain::Mask::None(3));
  const std::vector<float> all = Run(*Open(Biased, {}), {masks});
  for (const int required : {0, 1, 2, 5}) {
    const auto evaluator = Open(Biased, {});
    EXPECT_EQ(Run(*evaluator, {masks, Clock::now(), required}),
              std::vector(all.begin(), all.begin() + required));
    EXPECT_EQ(session_->usage().language_model_rows, required * 10 * 3);
  }
}

// Rows that share a batch, drawn from a language model with `logits`.
std::vector<absl::StatusOr<Ids>> DrawTogether(RuleBackend::Rule logits, const Ids& ordinary,
                                              const Ids& first_ids, int draws) {
  const auto model = std::make_shared<LanguageModel>(
      LanguageModel{std::make_shared<RuleBackend>(std::move(logits)), ordinary});
  std::vector<std::vector<Sequence>> sequences(first_ids.size());
  std::vector<std::future<absl::StatusOr<int>>> filled(first_ids.size());
  double ignored = 0;
  int most_requests = 0;
  Scheduler scheduler({.on_batch = [&](const BatchReport& batch) {
    most_requests = std::max(most_requests, batch.requests);
  }});
  // No batch forms during a background step, so the next one has rows of every task.
  scheduler.RunInBackground([&] {
    for (std::size_t task = 0; task < first_ids.size(); ++task) {
      sequences[task].assign(draws, {.tokens = {{first_ids[task]}, {kBlank}}});
      std::vector<Blank> blanks;
      for (Sequence& sequence : sequences[task])
        blanks.push_back({&sequence, 1, blanks.size(), &ignored});
      scheduler.Open({})->Submit(MakeSamplingTask(model, blanks, Clock::time_point::max(), 0,
                                                  testing::Fulfilling(filled[task])));
    }
  });
  std::vector<absl::StatusOr<Ids>> results;
  for (std::size_t task = 0; task < first_ids.size(); ++task) {
    const absl::Status status = filled[task].get().status();
    Ids drawn;
    for (const Sequence& sequence : sequences[task]) drawn.push_back(sequence.tokens[1].id);
    results.push_back(status.ok() ? absl::StatusOr<Ids>(drawn) : status);
  }
  EXPECT_EQ(most_requests, std::ssize(first_ids));
  return results;
}

TEST(SamplingTest, OneInputsNaNLeavesItsBatchmatesDraws) {
  const auto results = DrawTogether(
      [](const Ids& ids, int) { return std::vector<float>{0, ids[0] == 0 ? NAN : 50, 0}; },
      {kYes, kNo}, {0, 1}, 2);
  EXPECT_THAT(results[0], testing::FailsWith(absl::StatusCode::kInternal, "not a finite number"));
  EXPECT_EQ(results[1].value(), Ids(2, kYes));
}

TEST(SamplingTest, RoundingSeldomChangesADrawFromManyRareTokens) {
  Ids vocabulary(5000);
  std::iota(vocabulary.begin(), vocabulary.end(), 0);
  const auto logits = [](const Ids& ids, int) {
    std::vector<float> values(5000, 0);
    std::fill_n(values.begin(), 2500, 0.01F * static_cast<float>(ids[0]));
    return values;
  };
  const auto results = DrawTogether(logits, vocabulary, {0, 1}, 100);
  EXPECT_GE(std::inner_product(results[0]->begin(), results[0]->end(), results[1]->begin(), 0,
                               std::plus(), std::equal_to()),
            95);
  EXPECT_GE(std::set(results[0]->begin(), results[0]->end()).size(), 90);
}

TEST(MixTest, GivesTheMeanProbabilityUnderEveryHead) {
  const std::array<float, 3> one = {1, -2, 0.5};
  const std::array<float, 3> other = {-3, 4, 0};
  const std::array<Component, 2> components = {{{one, -700}, {other, -700 + std::log(3)}}};
  for (const Head head : {Head::kSoftmax, Head::kSigmoid, Head::kRegression}) {
    const std::vector<double> mixed = explain::Probabilities(head, Mix(head, components));
    for (int label = 0; label < 3; ++label) {
      EXPECT_NEAR(mixed[label],
                  0.25 * explain::Probabilities(head, one)[label] +
                      0.75 * explain::Probabilities(head, other)[label],
                  1e-6);
    }
  }
}

TEST(MixTest, LogOddsSurviveWhereProbabilitiesRoundToOne) {
  const std::array<float, 2> sure = {900, 0};
  const std::array<Component, 2> components = {{{sure}, {sure}}};
  for (const Head head : {Head::kSoftmax, Head::kSigmoid}) {
    EXPECT_NEAR(explain::LogOdds(head, Mix(head, components), 0), 900, 1e-3);
  }
}

}  // namespace
}  // namespace pith::schedule
