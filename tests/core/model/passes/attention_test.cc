// How the packed pass chooses and calls attention's kernels, on the CPU.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/model/serve/packed_pass.h"
#include "tests/core/model/gpu/host_kernels.h"
#include "tests/core/model/passes/batches.h"
#include "tests/core/model/passes/cpu_flash.h"
#include "tests/support/random_model.h"

namespace pith::model {
namespace {

TEST(BinsTest, EveryRowLiesWholeInOneBinAndTheBoundHoldsAnyBatch) {
  Random random(0);
  for (int attempt = 0; attempt < 300; ++attempt) {
    const schedule::Batch batch =
        testing::RandomBatch(random, testing::RandomLengths(random, 40, 1 + random.Below(90)));
    const int tokens = batch.row_starts.back();
    const int longest = batch.length(batch.rows() - 1);
    const BinShape shape = BinsFor(batch, longest);
    ASSERT_LE(shape.count, BinsForAny(tokens, longest).count);
    ASSERT_LT((shape.count - 1) * shape.width, 2 * tokens);

    const Bins bins = FillBins(batch, shape);
    ASSERT_EQ(std::ranges::count(bins.slot_rows, Bins::kPadding),
              shape.count * shape.width - tokens);
    for (int row = 0; row < batch.rows(); ++row) {
      const int first = batch.row_starts[row];
      for (int token = first; token < batch.row_starts[row + 1]; ++token) {
        const int slot = bins.token_slots[token];
        ASSERT_EQ(bins.slot_tokens[slot], token);
        ASSERT_EQ(bins.slot_rows[slot], row);
        ASSERT_EQ(slot / shape.width, bins.token_slots[first] / shape.width);
      }
    }
  }
}

class FlashTest : public ::testing::Test {
 protected:
  // Returns how many layers ran on flash attention.
  int Compare(const testing::RandomModel& model, const std::vector<int>& lengths,
              const cuda::Kernels* own = nullptr) {
    const auto run = [&](const schedule::Batch& batch, const PackedPass::Options& options) {
      const auto type = options.kernels != nullptr ? at::kHalf : at::kFloat;
      const Weights weights = LoadWeights(model.config(), model.file(), at::kCPU, type).value();
      return PackedPass(model.config(), weights, options).Forward(batch).value().values;
    };
    const schedule::Batch batch = testing::RandomBatch(random_, lengths);
    testing::CpuFlash::calls = 0;
    EXPECT_THAT(run(batch, {.flash_attention = true, .kernels = own}),
                ::testing::Pointwise(::testing::FloatNear(own ? 0.01 : 1e-5), run(batch, {})));
    return testing::CpuFlash::calls;
  }

  const testing::CpuFlash flash_;
  Random random_{0};
};

TEST_F(FlashTest, EqualsBinnedAttentionInEveryFamilyThatItTakes) {
  for (const testing::ModelVariant& variant : testing::ModelVariants()) {
    SCOPED_TRACE(variant.name);
    const testing::RandomModel model(variant, {});
    if (!kFlashSteps.Includes(model.config().steps())) continue;
    for (const std::vector<int>& lengths : {std::vector{1, 1}, {2, 2}, {1, 7, 7, 30, 45}}) {
      EXPECT_GT(Compare(model, lengths), 0);
    }
  }
}

TEST_F(FlashTest, TakesALocalLayerOnlyWhileItsWindowCoversTheBatch) {
  const testing::RandomModel model(
      {.model_type = "modernbert", .settings = R"({"local_attention": 8})"}, {.layers = 3});
  EXPECT_EQ(Compare(model, {2, 5}), 3);
  EXPECT_EQ(Compare(model, {2, 6}), 1);
}

TEST_F(FlashTest, TakesTheLongRowsWhenPithsKernelTakesTheShortOnes) {
  const testing::RandomModel model(Families().front(), {.hidden = 32, .layers = 2, .heads = 2});
  const testing::HostKernels own;
  EXPECT_EQ(Compare(model, {2, 32}, &own), 0);
  EXPECT_EQ(Compare(model, {2, 32, 33, 40}, &own), 2);
}

}  // namespace
}  // namespace pith::model
