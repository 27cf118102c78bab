#include "core/explain/metric.h"

#include <cmath>
#include <limits>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/random.h"
#include "core/explain/level.h"
#include "core/explain/methods/common/salience.h"
#include "tests/support/status.h"

namespace pith::explain {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using testing::FailsWith;
using ::testing::IsEmpty;

std::vector<int> DefaultSizes(int units) {
  std::vector<int> sizes;
  for (const double fraction : {0.05, 0.1, 0.2, 0.5}) {
    sizes.push_back(Level::FromFraction(fraction)->Size(units));
  }
  return sizes;
}

TEST(LevelTest, SizesRoundUp) {
  EXPECT_THAT(DefaultSizes(30), ElementsAre(2, 3, 6, 15));
  EXPECT_THAT(DefaultSizes(20), ElementsAre(1, 2, 4, 10));
  EXPECT_THAT(DefaultSizes(7), ElementsAre(1, 1, 2, 4));
  EXPECT_THAT(DefaultSizes(1), ElementsAre(1, 1, 1, 1));
}

TEST(LevelTest, FloatingPointErrorDoesNotAddAUnit) {
  EXPECT_EQ(Level::FromFraction(0.1F)->Size(30), 3);
  EXPECT_EQ(Level::FromFraction(0.07)->Size(100), 7);
}

TEST(LevelTest, ACountAboveTheUnitsMeansAllOfThem) { EXPECT_EQ(Level::FromCount(9)->Size(4), 4); }

TEST(LevelTest, RefusesWhatIsNoFraction) {
  for (const double fraction :
       {0.0, 0.00004, -0.5, 1.001, 20.0, std::nan(""), std::numeric_limits<double>::infinity()}) {
    EXPECT_THAT(Level::FromFraction(fraction),
                FailsWith(absl::StatusCode::kInvalidArgument, "from 0.0001 to 1"));
  }
}

TEST(CountSetsTest, MatchesPascalsTriangleUpToTheCap) {
  constexpr int kCap = 100'001;
  std::vector<int> row = {1};
  for (int units = 1; units <= 600; ++units) {
    row.push_back(0);
    for (int size = units; size > 0; --size) {
      row[size] = std::min(kCap, row[size] + row[size - 1]);
      ASSERT_EQ(CountSets(units, size, kCap), row[size]) << units << " choose " << size;
    }
  }
}

TEST(MaskTest, AgreesWithAListOfFlags) {
  Random random(0);
  for (const int size : {1, 63, 64, 65, 512, 700}) {
    Mask mask = Mask::None(size);
    std::vector<int> ones;
    std::vector<int> zeros;
    for (int unit = 0; unit < size; ++unit) {
      const bool one = random.Below(2) == 0;
      if (one) mask.Set(unit);
      (one ? ones : zeros).push_back(unit);
    }
    EXPECT_EQ(mask.Ones(), ones);
    EXPECT_EQ((~mask).Ones(), zeros);
    EXPECT_EQ((~mask).Count(), zeros.size());
    for (int n = 0; n < std::ssize(ones); ++n) EXPECT_EQ(mask.Select(true, n), ones[n]);
    for (int n = 0; n < std::ssize(zeros); ++n) EXPECT_EQ(mask.Select(false, n), zeros[n]);
  }
}

TEST(MetricTest, SoftmaxLogOddsGiveTheSoftmax) {
  const std::vector<float> logits = {1, 2, 3};
  const double expected = std::exp(2.0) / (std::exp(1.0) + std::exp(2.0) + std::exp(3.0));
  EXPECT_NEAR(Probability(Head::kSoftmax, LogOdds(Head::kSoftmax, logits, 1)), expected, 1e-12);
  EXPECT_NEAR(Probabilities(Head::kSoftmax, logits)[1], expected, 1e-12);
}

TEST(MetricTest, LogOddsKeepRankingWhereTheProbabilityIsOne) {
  const std::vector<float> logits = {900, -900, -900};
  EXPECT_NEAR(LogOdds(Head::kSoftmax, logits, 0), 1800 - std::log(2.0), 1e-9);
  EXPECT_THAT(Probabilities(Head::kSoftmax, logits), ElementsAre(1, 0, 0));
}

TEST(MetricTest, OtherHeadsTreatEachLabelAlone) {
  const std::vector<float> logits = {3, 3, -4};
  EXPECT_THAT(
      Probabilities(Head::kSigmoid, logits),
      ElementsAre(DoubleNear(0.9526, 1e-4), DoubleNear(0.9526, 1e-4), DoubleNear(0.018, 1e-4)));
  EXPECT_THAT(Probabilities(Head::kRegression, logits), ElementsAre(3, 3, -4));
  EXPECT_EQ(PredictedLabel(logits), 0);
}

TEST(SalienceTest, TakesOnlyPositiveScoresAndTheEarlierOfATie) {
  const std::vector<double> importances = {0.5, -9, 0, 2, 0.5};
  EXPECT_THAT(MostImportant(importances, 2).Ones(), ElementsAre(0, 3));
  EXPECT_THAT(MostImportant(importances, 5).Ones(), ElementsAre(0, 3, 4));
  EXPECT_THAT(MostImportant(std::vector<double>{-1, 0}, 1).Ones(), IsEmpty());
}

}  // namespace
}  // namespace pith::explain
