// How the packed pass chooses and calls attention's kernels, on the CPU.
#include <cmath>
#include <optional>
#include <tuple>

#include <ATen/ops/full_like.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <torch/library.h>

#include "core/model/device/cuda.h"
#include "core/model/serve/packed_pass.h"
#include "tests/core/model/gpu/batches.h"
#include "tests/core/model/gpu/host_kernels.h"
#include "tests/core/model/gpu/plain_attention.h"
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

int flash_calls = 0;

// What the variable-length kernel promises. Queries that no row covers come out as NaN.
std::tuple<at::Tensor, at::Tensor, at::Tensor, at::Tensor, at::Tensor> FlashOnTheCpu(
    const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
    const std::optional<at::Tensor>& query_starts, const std::optional<at::Tensor>& key_starts,
    std::int64_t most_queries, std::int64_t most_keys, double /*dropout*/, bool /*causal*/,
    bool /*debug*/, std::optional<double> scale, std::optional<std::int64_t> /*window_left*/,
    std::optional<std::int64_t> /*window_right*/, const std::optional<at::Tensor>& /*used_keys*/,
    const std::optional<at::Tensor>& /*slopes*/) {
  ++flash_calls;
  const at::Tensor output = at::full_like(query, NAN).contiguous();
  for (int row = 0; row + 1 < key_starts->numel(); ++row) {
    const auto of_row = [&](const at::Tensor& x, const at::Tensor& starts, std::int64_t most) {
      const auto* bounds = starts.const_data_ptr<std::int32_t>() + row;
      return x.slice(0, bounds[0], bounds[1]).slice(0, 0, most);
    };
    const AttentionInput input{of_row(query, *query_starts, most_queries).to(at::kFloat),
                               of_row(key, *key_starts, most_keys).to(at::kFloat),
                               of_row(value, *key_starts, most_keys).to(at::kFloat)};
    const std::array starts = {0, static_cast<int>(input.key.size(0))};
    of_row(output, *query_starts, most_queries)
        .copy_(testing::AttendRowByRow(input, starts, *scale));
  }
  return {output, {}, {}, {}, {}};
}

class FlashTest : public ::testing::Test {
 protected:
  FlashTest() {
    cuda::LoadLibraries().IgnoreError();
    kernels_.impl("_flash_attention_forward", TORCH_FN(FlashOnTheCpu));
  }

  // Returns how many layers ran on flash attention.
  int Compare(const testing::RandomModel& model, const std::vector<int>& lengths,
              const cuda::Kernels* own = nullptr) {
    const auto run = [&](const schedule::Batch& batch, const PackedPass::Options& options) {
      const auto type = options.kernels != nullptr ? at::kHalf : at::kFloat;
      const Weights weights = LoadWeights(model.config(), model.file(), at::kCPU, type).value();
      return PackedPass(model.config(), weights, options).Forward(batch).value().values;
    };
    const schedule::Batch batch = testing::RandomBatch(random_, lengths);
    flash_calls = 0;
    EXPECT_THAT(run(batch, {.flash_attention = true, .kernels = own}),
                ::testing::Pointwise(::testing::FloatNear(own ? 0.01 : 1e-5), run(batch, {})));
    return flash_calls;
  }

  torch::Library kernels_ = MAKE_TORCH_LIBRARY_IMPL(aten, CPU);
  Random random_{0};
};

TEST_F(FlashTest, EqualsBinnedAttentionInEveryFamily) {
  for (const testing::ModelVariant& variant : testing::ModelVariants()) {
    SCOPED_TRACE(variant.name);
    const testing::RandomModel model(variant, {});
    for (const std::vector<int>& lengths : {std::vector{1, 1}, {2, 2}, {1, 7, 7, 30, 45}}) {
      EXPECT_EQ(Compare(model, lengths) == 0, model.config().scores_distances());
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
