// Pith's kernels against ATen in float32: their source on the host, and the real ones on a GPU.
#include <string>

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/full.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/randn.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/model/device/torch_support.h"
#include "core/model/gpu/fused_ops.h"
#include "core/model/serve/packed_pass.h"
#include "tests/core/model/gpu/host_kernels.h"
#include "tests/core/model/passes/batches.h"
#include "tests/core/model/passes/plain_attention.h"
#include "tests/support/gpu.h"
#include "tests/support/random_model.h"

namespace pith::model {
namespace {

class KernelsTest : public ::testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    cuda::LoadLibraries().IgnoreError();
    if (!GetParam()) return;
    device_ = {0};
    kernels_ = cuda::CompiledKernels();
    if (kernels_ == nullptr) GTEST_SKIP() << "This build had no nvcc.";
    testing::RequireGpu();
  }

  void* Stream() const { return device_.gpu ? cuda::CurrentStream(*device_.gpu) : nullptr; }

  at::Tensor Draw(at::IntArrayRef shape, double deviation = 1, double mean = 0) {
    if (!generator_.defined()) generator_ = at::detail::createCPUGenerator(0);
    return at::randn(shape, generator_)
        .mul(deviation)
        .add(mean)
        .to(TorchDevice(device_), at::kHalf);
  }

  static cuda::Packet* Data(const at::Tensor& x) {
    return static_cast<cuda::Packet*>(x.data_ptr());
  }
  static at::Tensor Exact(const at::Tensor& x) { return x.to(at::kCPU, at::kFloat); }

  // Allows the one rounding to float16 at the end, and no second one.
  static void ExpectRounded(const at::Tensor& actual, const at::Tensor& expected) {
    EXPECT_TRUE(Exact(actual).allclose(expected, /*rtol=*/5e-4, /*atol=*/5e-5))
        << "Off by " << Exact(actual).sub(expected).abs().max().item<float>();
  }

  const testing::HostKernels host_;
  const cuda::Kernels* kernels_ = &host_;
  Device device_;
  at::Generator generator_;
  Random random_{0};
};

TEST_P(KernelsTest, AddAndNormalizeMatchesLayerNormAndStaysWithinItsTokens) {
  for (const int hidden : {8, 264, 768, 1024}) {
    SCOPED_TRACE(hidden);
    // A mean far from 0 would ruin a variance taken from the sum of squares.
    const at::Tensor x = Draw({6, hidden}, 1, 30);
    const at::Tensor before = Exact(x);
    const at::Tensor residual = Draw({5, hidden});
    const at::Tensor bias = Draw({hidden});
    const at::Tensor scale = Draw({hidden});
    const at::Tensor shift = Draw({hidden});
    kernels_->Launch(cuda::AddAndNormalize{Data(x), Data(bias), Data(residual), Data(scale),
                                           Data(shift), 5, hidden / 8, 0.01F},
                     Stream());
    ExpectRounded(x.slice(0, 0, 5),
                  at::layer_norm(before.slice(0, 0, 5).add(Exact(bias)).add(Exact(residual)),
                                 {hidden}, Exact(scale), Exact(shift), 0.01));
    EXPECT_TRUE(Exact(x[5]).equal(before[5]));
  }
}

TEST_P(KernelsTest, AddAndGeluIsTheExactFormAndStaysWithinItsTokens) {
  for (const int width : {8, 264, 3072}) {
    SCOPED_TRACE(width);
    const at::Tensor x = Draw({6, width}, 3);
    const at::Tensor before = Exact(x);
    const at::Tensor bias = Draw({width});
    kernels_->Launch(cuda::AddAndGelu{Data(x), Data(bias), 5, width / 8}, Stream());
    ExpectRounded(x.slice(0, 0, 5), at::gelu(before.slice(0, 0, 5).add(Exact(bias))));
    EXPECT_TRUE(Exact(x[5]).equal(before[5]));
  }
}

TEST_P(KernelsTest, ShortAttentionMatchesPlainAttentionAndLeavesLongRowsAlone) {
  for (const int width : {8, 32, 64, 256}) {
    const int longest = width <= 64 ? cuda::ShortAttention::kMaxLength : 7;
    const schedule::Batch batch = testing::RandomBatch(random_, {1, 2, 5, 5, longest, 40});
    const at::Tensor row_starts = Upload({}, batch, TorchDevice(device_)).row_starts;
    const at::Tensor qkv = Draw({batch.row_starts.back(), 3, 2, width});
    for (const bool one_query : {false, true}) {
      SCOPED_TRACE(Cat("width ", width, one_query ? ", one query" : ""));
      // The lone queries give scores whose exponentials would overflow.
      const AttentionInput input{one_query ? Draw({batch.rows(), 2, width}, 60) : qkv.select(1, 0),
                                 qkv.select(1, 1), qkv.select(1, 2)};
      const at::Tensor output = at::full(input.query.sizes(), 7, input.query.options());
      AttendShortRows(*kernels_, input, row_starts, 5, longest, output);
      const at::Tensor expected =
          testing::AttendRowByRow({Exact(input.query), Exact(input.key), Exact(input.value)},
                                  batch.row_starts, 1 / std::sqrt(width));
      const int end = one_query ? 5 : batch.row_starts[5];
      ExpectRounded(output.slice(0, 0, end), expected.slice(0, 0, end));
      EXPECT_TRUE(output.slice(0, end).eq(7).all().item<bool>());
    }
  }
}

TEST_P(KernelsTest, TheFusedPassMatchesFloat32WithShortRowsLongRowsOrBoth) {
  const testing::RandomModel model(Families().front(), {.hidden = 32, .layers = 2, .heads = 2});
  const Weights exact = LoadWeights(model.config(), model.file(), at::kCPU, at::kFloat).value();
  const Weights half =
      LoadWeights(model.config(), model.file(), TorchDevice(device_), at::kHalf).value();
  for (const Activation activation : {Activation::kGelu, Activation::kRelu}) {
    Config config = model.config();
    config.activation = activation;
    const PackedPass plain(config, exact, {});
    const PackedPass fused(config, half, {.device = device_, .kernels = kernels_});
    for (const std::vector<int>& lengths : {std::vector{1, 1}, {3, 9}, {2, 32, 33}, {35}}) {
      const schedule::Batch batch = testing::RandomBatch(random_, lengths);
      EXPECT_THAT(
          fused.Forward(batch).value().values,
          ::testing::Pointwise(::testing::FloatNear(0.01), plain.Forward(batch).value().values));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Kernels, KernelsTest, ::testing::Bool(), [](const auto& on_gpu) {
  return std::string(on_gpu.param ? "Cuda" : "Host");
});

TEST(FusableTest, TheUsualShapesAreTakenAndThoseBeyondTheKernelsAreNot) {
  const auto fusable = [](int hidden, int heads, int intermediate) {
    return CheckFusable({.hidden = hidden, .heads = heads, .intermediate = intermediate}).ok();
  };
  EXPECT_TRUE(fusable(384, 12, 1536));
  EXPECT_TRUE(fusable(768, 12, 3072));
  EXPECT_TRUE(fusable(1024, 16, 4096));
  EXPECT_FALSE(fusable(2048, 32, 8192));
  EXPECT_FALSE(fusable(312, 12, 1200));
  EXPECT_FALSE(fusable(768, 16, 3072));
  EXPECT_FALSE(fusable(16, 4, 64));
  EXPECT_FALSE(fusable(512, 1, 2048));
  EXPECT_FALSE(fusable(768, 12, 3071));
}

}  // namespace
}  // namespace pith::model
