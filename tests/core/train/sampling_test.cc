#include "core/train/sampling.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/train/batches.h"
#include "core/train/scores.h"
#include "tests/support/rounds.h"

namespace pith::train {
namespace {

using ::testing::DoubleEq;
using ::testing::ElementsAre;
using ::testing::Pair;

// `counts` examples of each label, of lengths from 2 to 61.
std::vector<Example> MakeExamples(const std::vector<int>& counts) {
  Random random(0);
  std::vector<Example> examples;
  for (int label = 0; label < std::ssize(counts); ++label) {
    for (int i = 0; i < counts[label]; ++i) {
      const int units = 1 + random.Below(60);
      examples.push_back({testing::RandomSequence(random, units), units, {label}});
    }
  }
  return examples;
}

TEST(SplitTest, HoldsOutEachLabelsShareAndLeavesEachSomethingToTrainOn) {
  const std::vector<Example> examples = MakeExamples({900, 100, 2, 1});
  const std::vector<bool> held_out = StratifiedSplit(examples, 0.1, 0);
  std::map<int, int> counts;
  for (std::size_t i = 0; i < examples.size(); ++i)
    counts[examples[i].labels[0]] += held_out[i] ? 1 : 0;
  EXPECT_THAT(counts, ElementsAre(Pair(0, 90), Pair(1, 10), Pair(2, 1), Pair(3, 0)));
  EXPECT_NE(held_out, StratifiedSplit(examples, 0.1, 1));
}

TEST(SplitTest, MultiLabelDataGivesItsShareEvenIfNoTwoExamplesAreAlike) {
  std::vector<Example> examples(255);
  for (int i = 0; i < 255; ++i) {
    for (int label = 0; label < 8; ++label) {
      if (((i + 1) >> label & 1) != 0) examples[i].labels.push_back(label);
    }
  }
  EXPECT_EQ(std::ranges::count(StratifiedSplit(examples, 0.2, 0), true), 51);
}

TEST(EpochBatchesTest, HoldEveryExampleOnceWithLittlePaddingInANewOrderEachEpoch) {
  const std::vector<Example> examples = MakeExamples({1003});
  const auto batches = EpochBatches(examples, {.batch_size = 16}, 0);
  ASSERT_EQ(batches.size(), 63);
  std::multiset<int> seen;
  int tokens = 0;
  int padded = 0;
  for (const std::vector<int>& batch : batches) {
    int longest = 0;
    for (const int index : batch) {
      seen.insert(index);
      tokens += examples[index].sequence.size();
      longest = std::max(longest, examples[index].sequence.size());
    }
    padded += longest * static_cast<int>(batch.size());
  }
  EXPECT_EQ(seen.size(), 1003);
  EXPECT_EQ(std::set(seen.begin(), seen.end()).size(), 1003);
  EXPECT_LT(padded, 1.1 * tokens);
  EXPECT_NE(batches, EpochBatches(examples, {.batch_size = 16}, 1));
}

// The units that each step's counterfactuals of two 100-unit examples lack.
std::map<int, int> RemovalsOver(int steps, Recipe recipe) {
  Random random(0);
  const std::vector<Example> examples(2, {testing::RandomSequence(random, 100), 100, {0}});
  std::map<int, int> removals;
  for (int step = 0; step < steps; ++step) {
    const std::vector<Row> rows = StepRows(examples, std::vector{0, 1}, {.recipe = recipe}, step);
    EXPECT_EQ(rows.size(), 4);
    EXPECT_EQ(rows[0].mask.Count() + rows[1].mask.Count(), 200);
    EXPECT_EQ(rows[2].mask.Count(), rows[3].mask.Count()) << "A batch has one fraction.";
    EXPECT_EQ(rows[2].example, rows[0].example);
    ++removals[100 - rows[2].mask.Count()];
  }
  return removals;
}

TEST(CounterfactualTest, ThePapersRecipeDrawsItsFourFractionsEvenly) {
  const auto about_a_quarter = ::testing::AllOf(::testing::Gt(200), ::testing::Lt(300));
  EXPECT_THAT(RemovalsOver(1000, Recipe::kCounterfactual),
              ElementsAre(Pair(50, about_a_quarter), Pair(80, about_a_quarter),
                          Pair(90, about_a_quarter), Pair(95, about_a_quarter)));
}

TEST(CounterfactualTest, TheFullRangeRecipeDrawsEveryFraction) {
  EXPECT_EQ(RemovalsOver(1500, Recipe::kCounterfactualFullRange).size(), 100);
}

TEST(CounterfactualTest, RemovalRoundsDownAndFavoursNoUnit) {
  Random random(0);
  std::vector<int> kept(7, 0);
  for (int i = 0; i < 3500; ++i) {
    const explain::Mask mask = RemoveAtRandom(7, 8000, random);
    ASSERT_EQ(mask.Count(), 2);
    for (const int unit : mask.Ones()) ++kept[unit];
  }
  for (const int count : kept) EXPECT_NEAR(count, 1000, 110);  // Four deviations.
}

TEST(ChunksTest, KeepEveryRowBesideItsExampleWithinAboutTheLimit) {
  const std::vector<Example> examples = MakeExamples({50});
  std::vector<int> all(50);
  std::iota(all.begin(), all.end(), 0);
  int rows = 0;
  for (const Chunk& chunk :
       MakeChunks(StepRows(examples, all, {.recipe = Recipe::kStandard}, 0), 200)) {
    EXPECT_LE(chunk.batch.tokens.size(), 200 + 61);
    for (int row = 0; row < chunk.batch.rows(); ++row, ++rows) {
      const int last_token = chunk.batch.tokens[chunk.batch.row_starts[row + 1] - 1];
      EXPECT_EQ(chunk.batch.ids[last_token], chunk.examples[row]->sequence.tokens.back().id);
    }
  }
  EXPECT_EQ(rows, 50);
}

TEST(LearningRateTest, RisesToItsPeakAndFalls) {
  std::vector<double> rates(6);
  for (int step = 0; step < 6; ++step)
    rates[step] = LearningRate({.learning_rate = 8, .warmup_fraction = 0.33}, step, 6);
  EXPECT_THAT(rates, ElementsAre(4, 8, 8, 6, 4, 2));
}

TEST(TallyTest, MacroF1ShowsALabelThatIsNeverPredicted) {
  Tally tally(3, /*multi_label=*/false);
  for (const int gold : {0, 0, 0, 1}) tally.Add(std::vector<float>{1, 0, 0}, std::vector{gold});
  EXPECT_THAT(tally.scores().accuracy, DoubleEq(0.75));
  EXPECT_THAT(tally.scores().macro_f1, DoubleEq((6.0 / 7 + 0) / 2));
}

TEST(TallyTest, AMultiLabelPredictionMustMatchWhole) {
  Tally tally(2, /*multi_label=*/true);
  tally.Add(std::vector<float>{1, 1}, std::vector{0});
  tally.Add(std::vector<float>{-1, 2}, std::vector{1});
  EXPECT_THAT(tally.scores().accuracy, DoubleEq(0.5));
  EXPECT_THAT(tally.scores().macro_f1, DoubleEq((1 + 2.0 / 3) / 2));
}

// Guessers that answer every example alike, or at random, are run to see what they score.
TEST(ChanceScoreTest, IsWhatTheBestGuesserReaches) {
  constexpr int kCount = 30'000;
  const auto label_of = [](int i) { return i % 10 < 7 ? 0 : 1 + i % 2; };
  std::vector<Example> examples(kCount);
  Tally commonest(3, /*multi_label=*/false);
  Tally at_random(3, /*multi_label=*/false);
  Tally every_label(3, /*multi_label=*/true);
  Random random(0);
  for (int i = 0; i < kCount; ++i) {
    examples[i].labels = {label_of(i)};
    std::vector<float> guess(3);
    guess[label_of(random.Below(kCount))] = 1;
    commonest.Add(std::vector<float>{1, 0, 0}, examples[i].labels);
    at_random.Add(guess, examples[i].labels);
    every_label.Add(std::vector<float>{1, 1, 1}, examples[i].labels);
  }
  EXPECT_THAT(ChanceScore(examples, {}), DoubleEq(commonest.scores().accuracy));
  EXPECT_NEAR(ChanceScore(examples, {.selection = Selection::kMacroF1}),
              at_random.scores().macro_f1, 0.01);
  EXPECT_THAT(
      ChanceScore(examples, {.selection = Selection::kMacroF1, .head = explain::Head::kSigmoid}),
      DoubleEq(every_label.scores().macro_f1));
}

TEST(RegressionScoresTest, AConstantSideHasAnErrorButNoCorrelation) {
  const Scores scores = RegressionScores(std::vector{0.1, 0.1, 0.1}, std::vector{0.1, 1.1, 2.1});
  EXPECT_THAT(scores.mean_squared_error, DoubleEq(5.0 / 3));
  EXPECT_EQ(scores.pearson, 0);
}

}  // namespace
}  // namespace pith::train
