#include "core/train/trainer.h"

#include <algorithm>
#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/files.h"
#include "core/schedule/scheduler.h"
#include "tests/support/gpu.h"
#include "tests/support/random_model.h"
#include "tests/support/rounds.h"
#include "tests/support/status.h"

namespace pith::train {
namespace {

using ::testing::ElementsAre;
using testing::FailsWith;
using testing::TempDir;

// An example's label is the half of the vocabulary that its tokens come from.
std::vector<Example> LearnableExamples(int count, std::uint64_t seed) {
  Random random(seed);
  std::vector<Example> examples;
  for (int i = 0; i < count; ++i) {
    const int units = 3 + random.Below(8);
    schedule::Sequence sequence = testing::RandomSequence(random, units, 5);
    for (int token = 1; token <= units; ++token) sequence.tokens[token].id += 10 + 10 * (i % 2);
    examples.push_back({sequence, units, {i % 2}});
  }
  return examples;
}

class TrainerTest : public ::testing::Test {
 protected:
  // For the sake of the GPU's tests, which may follow in this process.
  static void SetUpTestSuite() { cuda::LoadLibraries().IgnoreError(); }

  Task MakeTask(const TempDir& work) const {
    return {.base = base_.folder(),
            .work = work.path(),
            .options = {.class_weights = {1, 1},
                        .epochs = 3,
                        .batch_size = 8,
                        .learning_rate = 3e-3,
                        .warmup_fraction = 0.1,
                        .max_gradient_norm = 1,
                        .dropout = 0.1},
            .train = LearnableExamples(64, 0),
            .validation = LearnableExamples(40, 1)};
  }

  void ExpectItLearns(const model::Device& device, bool mixed_precision) const {
    for (const testing::ModelVariant& variant : testing::ModelVariants()) {
      if (variant.model_type == "bert" || variant.settings != "{}") {
        SCOPED_TRACE(variant.name);
        ExpectItLearns(testing::RandomModel(variant, {.hidden = 32, .layers = 2}), device,
                       mixed_precision);
      }
    }
  }

  void ExpectItLearns(const testing::RandomModel& base, const model::Device& device,
                      bool mixed_precision) const {
    const TempDir work;
    Task task = MakeTask(work);
    task.base = base.folder();
    // So many that one epoch is enough. The earliest of equally good epochs is kept, and a variant
    // may get whole inputs right well before masked ones.
    task.train = LearnableExamples(384, 0);
    for (auto* examples : {&task.train, &task.validation}) {
      for (Example& example : *examples) {
        example.sequence = testing::EndedFor(base.config().causal, example.sequence);
      }
    }
    task.options.epochs = 1;
    schedule::Scheduler scheduler({.workers = 2});
    const Result result =
        Train(task, {.device = device,
                     .mixed_precision = mixed_precision,
                     .run_on_device = [&](auto piece) { scheduler.RunInBackground(piece); }})
            .value();
    ASSERT_EQ(result.masked.size(), 4);
    for (const MaskedScores& masked : result.masked) EXPECT_GE(masked.scores.accuracy, 0.9);
  }

  const testing::RandomModel base_{model::Families().front(), {.hidden = 32, .layers = 2}};
};

std::string Contents(const std::filesystem::path& path) { return ReadFile(path, 1 << 30).value(); }

TEST_F(TrainerTest, LearnsInFloat32) { ExpectItLearns({}, false); }
TEST_F(TrainerTest, LearnsInMixedPrecision) { ExpectItLearns({}, true); }

TEST_F(TrainerTest, KeepsTheEarliestBestEpochAndNoOther) {
  const TempDir work;
  std::vector<double> accuracies;
  const auto note = [&](const Progress& progress) {
    if (progress.epochs.size() > accuracies.size())
      accuracies.push_back(progress.epochs.back().scores.accuracy);
  };
  Task task = MakeTask(work);
  task.options.epochs = 5;
  const Result result = Train(task, {.on_progress = note}).value();
  EXPECT_EQ(result.best_epoch, std::ranges::max_element(accuracies) - accuracies.begin() + 1);
  EXPECT_LT(result.best_epoch, 5);
  EXPECT_THAT(ListFolder(work.path()).value(),
              ElementsAre("checkpoint.safetensors", result.weights.filename()));
}

TEST_F(TrainerTest, PausingAfterAnyPieceOfWorkChangesNoBit) {
  const TempDir straight;
  const Result expected = Train(MakeTask(straight), {}).value();

  const TempDir work;
  Random random(0);
  absl::StatusOr<Result> result;
  int runs = 0;
  for (; !result.ok() && runs < 100; ++runs) {
    const std::stop_source pause;
    int pieces_left = 1 + random.Below(7);
    const auto run_on_device = [&](auto piece) {
      piece();
      if (--pieces_left == 0) pause.request_stop();
    };
    result = Train(MakeTask(work), {.run_on_device = run_on_device, .pause = pause.get_token()});
  }
  EXPECT_GT(runs, 10);
  EXPECT_TRUE(Contents(result.value().weights) == Contents(expected.weights));
  EXPECT_TRUE(Contents(work.path() / "checkpoint.safetensors") ==
              Contents(straight.path() / "checkpoint.safetensors"));
}

TEST_F(TrainerTest, AFullDiskDuringASaveKeepsThePreviousCheckpointUsable) {
  const TempDir work;
  const std::filesystem::path draft = work.path() / "checkpoint.safetensors.tmp";
  const auto fill_disk = [&](const Progress& progress) {
    if (progress.step == 10) std::filesystem::create_symlink("/dev/full", draft);
  };
  EXPECT_THAT(Train(MakeTask(work), {.on_progress = fill_disk}),
              FailsWith(absl::StatusCode::kResourceExhausted, "disk is full"));

  Discard(draft);
  std::vector<std::int64_t> steps;
  EXPECT_THAT(
      Train(MakeTask(work),
            {.on_progress = [&](const Progress& progress) { steps.push_back(progress.step); }}),
      testing::IsOk());
  EXPECT_EQ(steps.front(), 8);
}

class CudaTrainerTest : public TrainerTest {
 protected:
  void SetUp() override { testing::RequireGpu(); }
};

TEST_F(CudaTrainerTest, LearnsInFloat32) { ExpectItLearns({0}, false); }
TEST_F(CudaTrainerTest, LearnsInMixedPrecision) { ExpectItLearns({0}, true); }

}  // namespace
}  // namespace pith::train
