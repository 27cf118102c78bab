// The parts of Guided Search.
#include "core/explain/methods/guided/guide.h"

#include <Eigen/Dense>

#include <algorithm>
#include <cmath>
#include <vector>

#include <absl/container/flat_hash_set.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/explain/methods/guided/batch_choice.h"
#include "tests/core/explain/fake_model.h"

namespace pith::explain {
namespace {

// The model of docs/guided-search.md for comprehensiveness, written out in double precision.
class DenseProcess {
 public:
  DenseProcess(std::vector<double> importances, const std::vector<Example>& examples)
      : shares_(Eigen::Map<Eigen::VectorXd>(importances.data(), std::ssize(importances))),
        examples_(examples) {
    shares_ /= shares_.lpNorm<1>();
    const auto count = std::ssize(examples);
    Eigen::VectorXd merits(count);
    Eigen::VectorXd trends(count);
    Eigen::MatrixXd covariance = kNoise * Eigen::MatrixXd::Identity(count, count);
    for (int i = 0; i < count; ++i) {
      merits[i] = examples[i].merit;
      trends[i] = Trend(examples[i].set);
      covariance.col(i) += WithExamples(examples[i].set);
    }
    inverse_ = covariance.inverse();
    spread_ = std::sqrt((merits.array() - merits.mean()).square().mean());
    offset_ = merits.mean() - spread_ * trends.mean();
    residuals_ = (merits.array() - offset_) / spread_ - trends.array();
  }

  double Mean(const Mask& set) const {
    return offset_ + spread_ * (Trend(set) + WithExamples(set).dot(inverse_ * residuals_));
  }

  double Covariance(const Mask& a, const Mask& b) const {
    const double amplitude =
        (residuals_.dot(inverse_ * residuals_) + 4) / (residuals_.size() + 4.0);
    return spread_ * spread_ * amplitude *
           (Kernel(a, b) + (a == b ? kNoise : 0) - WithExamples(a).dot(inverse_ * WithExamples(b)));
  }

 private:
  static constexpr double kNoise = 0.02;

  static Eigen::VectorXd Indicator(const Mask& set) {
    return Eigen::Map<const Eigen::VectorXd>(PresenceOf(set).data(), set.size());
  }

  double Trend(const Mask& set) const { return 2 * shares_.dot(Indicator(set)); }

  double Kernel(const Mask& a, const Mask& b) const {
    const Eigen::VectorXd weights = 0.6 * a.size() * shares_.array().abs() + 0.4;
    const double cosine =
        weights.dot(Indicator(a).cwiseProduct(Indicator(b))) /
        std::sqrt((weights.dot(Indicator(a)) + 3) * (weights.dot(Indicator(b)) + 3));
    const double apart = std::log((1.0 + a.Count()) / (1 + b.Count()));
    return 1 + Trend(a) * Trend(b) + cosine + std::pow(cosine, 4) +
           0.5 * std::exp(-apart * apart / 2);
  }

  Eigen::VectorXd WithExamples(const Mask& set) const {
    Eigen::VectorXd column(examples_.size());
    for (int i = 0; i < column.size(); ++i) column[i] = Kernel(set, examples_[i].set);
    return column;
  }

  Eigen::VectorXd shares_;
  std::vector<Example> examples_;
  Eigen::MatrixXd inverse_;
  Eigen::VectorXd residuals_;
  double spread_ = 1;
  double offset_ = 0;
};

TEST(SurrogateTest, MeansAndDrawsAreThoseOfADenseGaussianProcess) {
  constexpr int kUnits = 70;
  Random random(1);
  SetSampler sampler(kUnits);
  const std::vector<double> importances = DrawWeights(kUnits, random);
  std::vector<Example> examples(30);
  for (Example& example : examples) {
    example = {sampler.Draw(4 << random.Below(3), random), 5 + 3 * random.Normal()};
  }
  std::vector<Mask> sets(2, sampler.Draw(8, random));
  sets[1].Flip(sets[1].Ones()[0]);

  Surrogate surrogate(kComprehensiveness, importances);
  surrogate.Fit(examples);
  const DenseProcess dense(importances, examples);
  const std::vector<float> means = surrogate.Means(sets);
  for (const int i : {0, 1}) EXPECT_NEAR(means[i], dense.Mean(sets[i]), 1e-3);

  constexpr int kRepeats = 200;
  Eigen::Matrix2d moments = Eigen::Matrix2d::Zero();
  for (int repeat = 0; repeat < kRepeats; ++repeat) {
    const std::vector<float> draws = surrogate.Draw(sets, /*exploration=*/1, random);
    for (int i = 0; i < Surrogate::kDraws; ++i) {
      const Eigen::Vector2d off(draws[i] - means[0], draws[Surrogate::kDraws + i] - means[1]);
      moments += off * off.transpose() / (kRepeats * Surrogate::kDraws);
    }
  }
  // Three standard errors of a variance from 6,400 independent draws.
  for (const int i : {0, 1})
    EXPECT_NEAR(moments(0, i) / dense.Covariance(sets[0], sets[i]), 1, 0.06);
}

TEST(BatchChoiceTest, PassesOverACopyAndWeighsGainAgainstCost) {
  // A candidate that gains 1 in the draws from `first` up to `end`.
  const auto gains_in = [](int first, int end) {
    std::vector<float> merits(Surrogate::kDraws);
    std::fill(merits.begin() + first, merits.begin() + end, 1);
    return merits;
  };
  const auto itself = [](double merit) { return merit; };
  BatchChoice choice;
  choice.StartGoal();
  choice.Add(gains_in(0, 32), itself, /*cost=*/1, /*size=*/1);
  choice.Add(gains_in(0, 30), itself, 1, 1);
  choice.Add(gains_in(32, 40), itself, 0.1, 1);
  choice.StartGoal();
  choice.Add(gains_in(0, 16), itself, 1, 2);
  using ::testing::FieldsAre;
  EXPECT_THAT(choice.Choose(9), ::testing::ElementsAre(FieldsAre(2, 0.125), FieldsAre(0, 0.5),
                                                       FieldsAre(3, 0.25), FieldsAre(1, 0)));
}

TEST(GuideTest, SuggestsEverySetOnceAndThenNone) {
  Random random(2);
  Guide guide(kSufficiency, DrawWeights(9, random), /*seed=*/0);
  guide.Record(Mask::All(9), 1);
  const Guide::Goal goal = {{3, [](double merit) { return std::max(merit, 0.0); }}};
  absl::flat_hash_set<Mask> seen;
  while (guide.Untried(3) > 0) {
    const int expected = std::min(guide.Untried(3), 10);
    const std::vector<Guide::Suggestion> round = guide.Suggest({&goal, 1}, 10);
    ASSERT_EQ(round.size(), expected);
    for (const Guide::Suggestion& suggestion : round) {
      EXPECT_TRUE(seen.insert(suggestion.set).second);
      guide.Record(suggestion.set, Rugged()(suggestion.set));
    }
  }
  EXPECT_THAT(AllSets(9, 3), ::testing::UnorderedElementsAreArray(seen));
  EXPECT_THAT(guide.Suggest({&goal, 1}, 10), ::testing::IsEmpty());
}

}  // namespace
}  // namespace pith::explain
