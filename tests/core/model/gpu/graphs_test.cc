// Everything about graphs but CUDA itself, on the CPU.
#include <algorithm>
#include <atomic>
#include <future>
#include <stdexcept>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/model/device/cuda.h"
#include "core/model/serve/graph_backend.h"
#include "core/model/serve/trial.h"
#include "tests/core/model/passes/batches.h"
#include "tests/support/random_model.h"

namespace pith::model {
namespace {

using testing::RandomLengths;

TEST(PaddingTest, ABatchThatFitsKeepsItsRowsAndFillsItsSizeWithRowsWithinTheBound) {
  Random random(0);
  int padded_batches = 0;
  for (int attempt = 0; attempt < 200; ++attempt) {
    const schedule::Batch batch =
        testing::RandomBatch(random, RandomLengths(random, 60, 1 + random.Below(70)));
    for (const PaddedSize& size : PaddedSizes(70, 1024)) {
      if (!Fits(batch, size)) continue;
      ++padded_batches;
      const schedule::Batch padded = Pad(batch, size);
      ASSERT_EQ(padded.rows(), size.rows);
      ASSERT_EQ(padded.row_starts.back(), size.tokens);
      for (const auto list : {&schedule::Batch::ids, &schedule::Batch::type_ids,
                              &schedule::Batch::positions, &schedule::Batch::tokens}) {
        ASSERT_EQ(std::ssize(padded.*list), size.tokens);
        ASSERT_TRUE(std::equal((batch.*list).begin(), (batch.*list).end(), (padded.*list).begin()));
      }
      ASSERT_TRUE(
          std::equal(batch.row_starts.begin(), batch.row_starts.end(), padded.row_starts.begin()));
      for (int row = 0; row < padded.rows(); ++row) {
        ASSERT_TRUE(padded.length(row) >= 1 && padded.length(row) <= size.longest);
      }
    }
  }
  EXPECT_GT(padded_batches, 200);
}

TEST(PaddingTest, SpareRowsAndSpareTokensMustMakeUpWholeRows) {
  Random random(0);
  const auto fits = [&](const std::vector<int>& lengths) {
    return Fits(testing::RandomBatch(random, lengths), {.tokens = 10, .rows = 3, .longest = 5});
  };
  EXPECT_TRUE(fits({2, 3, 5}));
  EXPECT_TRUE(fits({4, 5}));
  EXPECT_TRUE(fits({2, 3}));
  EXPECT_FALSE(fits({2, 3, 4})) << "No row for the spare token.";
  EXPECT_FALSE(fits({5, 5})) << "No token for the spare row.";
  EXPECT_FALSE(fits({2, 2})) << "The filler would be too long.";
  EXPECT_FALSE(fits({6}));
  EXPECT_FALSE(fits({1, 1, 1, 1}));
}

TEST(PaddingTest, ADefaultRoundForASentenceIsPaddedByLessThanAThird) {
  Random random(0);
  const std::vector<PaddedSize> sizes = PaddedSizes(512, 16384);
  // Ten masks for each level of 24 tokens, of sufficiency and then of comprehensiveness.
  for (const std::vector<int>& levels : {std::vector{4, 5, 7, 14}, {14, 21, 23, 24}}) {
    std::vector<int> lengths;
    for (const int length : levels) lengths.insert(lengths.end(), 10, length);
    const schedule::Batch batch = testing::RandomBatch(random, lengths);
    const auto size = std::ranges::find_if(sizes, [&](auto each) { return Fits(batch, each); });
    ASSERT_NE(size, sizes.end());
    EXPECT_LT(size->tokens, batch.row_starts.back() * 4 / 3);
  }
}

TEST(PaddingTest, EverySizeOfEveryModelHoldsTheBatchesThatRecordAndCheckIt) {
  Random random(0);
  for (const int max_length : {2, 32, 33, 100, 512, 8192}) {
    for (const PaddedSize& size : PaddedSizes(max_length, 16384)) {
      EXPECT_TRUE(Fits(testing::RandomBatch(random, {1}), size));
      EXPECT_TRUE(Fits(TrialBatch({.vocabulary = 100, .positions = max_length},
                                  std::min(size.longest, size.tokens / 2)),
                       size));
    }
  }
}

// Like a real graph, it sees new inputs only through the tensors that it was recorded with.
class EagerGraphSet final : public cuda::GraphSet {
 public:
  EagerGraphSet(std::atomic<int>& replays, int dead_graph)
      : replays_(replays), dead_graph_(dead_graph) {}

  void OnStream(absl::FunctionRef<void()> work) override {
    EXPECT_FALSE(busy_.exchange(true)) << "Two threads share a set.";
    work();
    busy_ = false;
  }
  void Record(std::function<void()> work) override { graphs_.emplace_back(std::move(work))(); }
  void Replay(int graph) override {
    ++replays_;
    if (graph != dead_graph_) graphs_.at(graph)();
  }

 private:
  std::atomic<int>& replays_;
  const int dead_graph_;
  std::atomic<bool> busy_ = false;
  std::vector<std::function<void()>> graphs_;
};

class GraphBackendTest : public ::testing::Test {
 protected:
  static void SetUpTestSuite() { cuda::LoadLibraries().IgnoreError(); }

  GraphOptions EagerOptions(int dead_graph = -1) {
    return {.pass = plain_,
            .sizes = PaddedSizes(plain_->LongestGraphRow(), 256),
            .streams = 2,
            .make_graph_set = [this, dead_graph] {
              return std::make_unique<EagerGraphSet>(replays_, dead_graph);
            }};
  }

  void Use(const testing::ModelVariant& variant) {
    const testing::RandomModel model(variant, {.hidden = 16, .layers = 2, .heads = 2});
    plain_ = std::make_shared<const PackedPass>(
        model.config(), LoadWeights(model.config(), model.file(), at::kCPU, at::kFloat).value(),
        PackedPass::Options{});
  }

  void SetUp() override { Use({.model_type = "roberta"}); }

  void ExpectPlainLogits(const schedule::Backend& backend, const schedule::Batch& batch) const {
    EXPECT_THAT(
        backend.Forward(batch).value().values,
        ::testing::Pointwise(::testing::FloatNear(1e-5), plain_->Forward(batch).value().values));
  }

  std::shared_ptr<const PackedPass> plain_;
  std::atomic<int> replays_ = 0;
};

TEST_F(GraphBackendTest, PaddingChangesNoRowWithMoreCallersThanStreams) {
  const auto backend = MakeGraphBackend(EagerOptions(), *plain_).value();
  replays_ = 0;
  std::vector<std::future<void>> callers(3);
  for (int caller = 0; caller < 3; ++caller) {
    callers[caller] = std::async(std::launch::async, [&, caller] {
      Random random(caller);
      for (int batch = 0; batch < 10; ++batch) {
        const std::vector<int> lengths =
            batch % 2 == 0 ? RandomLengths(random, 20, 10) : RandomLengths(random, 3, 70);
        ExpectPlainLogits(*backend, testing::RandomBatch(random, lengths));
      }
    });
  }
  for (auto& caller : callers) caller.get();
  EXPECT_EQ(replays_, 30);
}

// The graphs were recorded with a lone token at position 0.
TEST_F(GraphBackendTest, EveryFamilyReplaysRowsWhosePositionsReachTheEndOfItsTable) {
  Random random(0);
  for (const testing::ModelVariant& variant : testing::ModelVariants()) {
    SCOPED_TRACE(variant.name);
    if (FindFamily(variant.model_type)->is_decoder) continue;  // It gets no graphs.
    Use(variant);
    const auto backend = MakeGraphBackend(EagerOptions(), *plain_).value();
    replays_ = 0;
    for (const std::vector<int>& lengths : {std::vector{1, 4, 4, 17, 32}, {3, 70, 128}}) {
      schedule::Batch batch = testing::RandomBatch(random, lengths);
      batch.positions.back() = plain_->config().max_tokens() - 1;
      batch.tokens.back() = lengths.back() - 1;
      ExpectPlainLogits(*backend, batch);
    }
    EXPECT_EQ(replays_, 2);
  }
}

TEST_F(GraphBackendTest, ABatchThatFitsNoSizeRunsEagerly) {
  const auto backend = MakeGraphBackend(EagerOptions(), *plain_).value();
  replays_ = 0;
  Random random(0);
  ExpectPlainLogits(*backend, testing::RandomBatch(random, {300}));
  ExpectPlainLogits(*backend, testing::RandomBatch(random, std::vector(100, 2)));
  EXPECT_EQ(replays_, 0);
}

TEST_F(GraphBackendTest, ATokenOutsideTheVocabularyNeverReachesAGraph) {
  const auto backend = MakeGraphBackend(EagerOptions(), *plain_).value();
  replays_ = 0;
  schedule::Batch batch = TrialBatch(plain_->config(), 20);
  batch.ids.back() = plain_->config().vocabulary;
  EXPECT_FALSE(backend->Forward(batch).ok());
  EXPECT_EQ(replays_, 0);
}

TEST_F(GraphBackendTest, AnyOneGraphThatDoesNothingIsCaughtAtLoad) {
  for (int graph = 0; graph < std::ssize(EagerOptions().sizes); ++graph) {
    EXPECT_THAT(MakeGraphBackend(EagerOptions(graph), *plain_).status().ToString(),
                ::testing::HasSubstr("differ"));
  }
}

TEST_F(GraphBackendTest, AFailedRecordingIsAnErrorThatSaysWhy) {
  GraphOptions options = EagerOptions();
  options.make_graph_set = []() -> std::unique_ptr<cuda::GraphSet> {
    throw std::runtime_error("not permitted when stream is capturing");
  };
  EXPECT_THAT(MakeGraphBackend(options, *plain_).status().ToString(),
              ::testing::HasSubstr("not permitted"));
}

}  // namespace
}  // namespace pith::model
