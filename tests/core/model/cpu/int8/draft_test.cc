#include <cmath>
#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/model/serve/backends.h"
#include "core/model/serve/draft_trial.h"
#include "tests/support/random_model.h"
#include "tests/support/rounds.h"

namespace pith::model {
namespace {

using explain::Head;
using ::testing::HasSubstr;
using testing::RandomModel;

class DraftVariantTest : public ::testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Each, DraftVariantTest,
                         ::testing::Range(0, static_cast<int>(testing::ModelVariants().size())),
                         [](const auto& each) {
                           return std::string(testing::ModelVariants()[each.param].name);
                         });

TEST_P(DraftVariantTest, WhateverTheCpuKernelsServeHasADraftNearFloat32) {
  const RandomModel model(testing::ModelVariants()[GetParam()], {.hidden = 72});
  const LoadedBackend loaded = LoadBackends(model.config(), model.file(), {}).value().packed;
  ASSERT_EQ(loaded.draft == nullptr, loaded.cpu_kernels.empty());
  ASSERT_EQ(loaded.draft == nullptr, loaded.draft_kernels.empty());
  if (loaded.draft == nullptr) return;

  Random random(0);
  const schedule::Sequence sequence =
      testing::EndedFor(model.config().causal, testing::RandomSequence(random, 50));
  const std::vector<explain::Mask> masks = testing::RandomMasks(random, 50, 40);
  schedule::Scheduler scheduler({.max_batch_tokens = 4096});
  double error = 0;
  double size = 0;
  // A decoder's logits lean on its last token, so one such token says little about their size.
  schedule::Sequence input = sequence;
  for (int ending = 0; ending < (model.config().causal ? 8 : 1); ++ending) {
    const auto run = [&](const auto& backend) {
      return testing::StartRound(*scheduler.Open({backend, input}), {masks}).get().value().values;
    };
    const std::vector<float> exact = run(loaded.backend);
    const std::vector<float> draft = run(loaded.draft);
    for (std::size_t i = 0; i < exact.size(); ++i) {
      error += std::pow(draft[i] - exact[i], 2);
      size += std::pow(exact[i], 2);
    }
    ++input.tokens.back().id;
  }
  EXPECT_GT(error, 0);
  EXPECT_LT(std::sqrt(error / size), 0.06);
  EXPECT_TRUE(TryDraft(loaded, Head::kSoftmax, sequence).ok());
}

TEST(DraftTest, ThereIsNoneUnlessItAndTheCpuKernelsAreOn) {
  const RandomModel model(testing::ModelVariants().front(), {});
  for (const BackendOptions& options : {BackendOptions{.cpu_kernels = false}, {.drafts = false}}) {
    const LoadedBackend loaded = LoadBackends(model.config(), model.file(), options).value().packed;
    EXPECT_EQ(loaded.draft, nullptr);
    EXPECT_EQ(loaded.draft_kernels, "");
  }
}

// Its one logit is a function of the row's length.
class ByLength final : public schedule::Backend {
 public:
  explicit ByLength(std::function<float(int)> logit) : logit_(std::move(logit)) {}

  absl::StatusOr<explain::Logits> Forward(const schedule::Batch& batch) const override {
    explain::Logits logits{.labels = 1};
    for (int row = 0; row < batch.rows(); ++row) logits.values.push_back(logit_(batch.length(row)));
    return logits;
  }

 private:
  std::function<float(int)> logit_;
};

// The masks of its sample have each length from 2 to 25 once.
absl::StatusOr<double> TryAgainstLength(std::function<float(int)> draft) {
  Random random(0);
  return TryDraft({.backend = std::make_shared<ByLength>([](int length) { return length; }),
                   .draft = std::make_shared<ByLength>(std::move(draft))},
                  Head::kSigmoid, testing::RandomSequence(random, 24));
}

TEST(DraftTrialTest, OnlyTheOrderOfTheMasksCounts) {
  EXPECT_EQ(TryAgainstLength([](int length) { return length * length - 100; }).value(), 1);
  // Spearman's formula, where each of 24 ranks is off by one.
  EXPECT_NEAR(TryAgainstLength([](int length) { return length ^ 1; }).value(),
              1 - 6.0 * 24 / (24 * (24 * 24 - 1)), 1e-12);
}

TEST(DraftTrialTest, ADraftThatIsReversedConstantOrNotFiniteFails) {
  const auto reason = [](std::function<float(int)> draft) {
    return std::string(TryAgainstLength(std::move(draft)).status().message());
  };
  EXPECT_THAT(reason([](int length) { return -length; }), HasSubstr("is -1.00"));
  EXPECT_THAT(reason([](int) { return 3; }), HasSubstr("is 0.00"));
  EXPECT_THAT(reason([](int length) {
                return length == 25 ? std::numeric_limits<float>::infinity() : length;
              }),
              HasSubstr("not finite"));
}

}  // namespace
}  // namespace pith::model
