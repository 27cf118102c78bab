// Faults at every step of the device's work, over the stand-in for CUDA.
#include <cuda_runtime_api.h>

#include <cmath>
#include <functional>

#include <ATen/ops/ones.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/model/device/cuda.h"
#include "core/model/device/torch_support.h"
#include "core/model/device/transfer.h"
#include "core/model/gpu/graphs.h"
#include "core/model/gpu/kernels.h"
#include "core/model/serve/backends.h"
#include "core/model/serve/trial.h"
#include "core/train/learner.h"
#include "tests/support/cuda_stand_in/control.h"
#include "tests/support/random_model.h"
#include "tests/support/rounds.h"
#include "tests/support/status.h"

namespace pith::model {
namespace {

class StandInTest : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_THAT(OpenDevice("cuda"), testing::IsOk());
    BindThread(kGpu);
  }
  void TearDown() override {
    EXPECT_EQ(control_.violations.exchange(0), 0);
    cudaGetLastError();
  }

  // Runs `work` over and over, and loses the device `stride` calls later each time. Unlike a card,
  // the stand-in recovers in between.
  void ExpectEveryLossIsReported(const std::function<absl::Status()>& work, int stride = 1) {
    ASSERT_THAT(work(), testing::IsOk());
    int losses = 0;
    for (int calls = 1; !HasFailure(); calls += stride) {
      control_.lost_from_call = control_.calls + calls;
      ::testing::internal::CaptureStderr();
      const absl::Status status = work();
      const std::string log = ::testing::internal::GetCapturedStderr();
      const bool lost = control_.calls >= control_.lost_from_call.exchange(0);
      cudaGetLastError();
      if (!lost) break;
      // A loss after the last wait is for the next piece of work to find.
      if (status.ok()) continue;
      ++losses;
      EXPECT_EQ(ReasonOf(status), kDeviceFailed) << "At call " << calls << ": " << status << log;
    }
    EXPECT_GT(losses, 10);
  }

  static schedule::GradientBatch GradientsOfOneRow() {
    return {.rows = {{5, 6}, {0, 0}, {0, 9}, {0, 1}, {0, 2}},
            .objectives = {{}},
            .keep = {1, 0},
            .along = {1, 1},
            .origin_ids = {0, 0},
            .units = {0, 1}};
  }

  static constexpr Device kGpu{0};
  static constexpr testing::RandomModel::Shape kSmall{.layers = 2, .heads = 2};
  stand_in::Control& control_ = stand_in::GetControl();
};

TEST_F(StandInTest, ALossAtAnyCallOfAPassIsReportedInEveryFamily) {
  for (const testing::ModelVariant& variant : testing::ModelVariants()) {
    SCOPED_TRACE(variant.name);
    const testing::RandomModel model(variant, kSmall);
    const Backends backends = LoadBackends(model.config(), model.file(), {kGpu}).value();
    const schedule::Batch batch = TrialBatch(model.config(), 40);
    ExpectEveryLossIsReported([&] { return backends.packed.backend->Forward(batch).status(); });
    ExpectEveryLossIsReported(
        [&] { return backends.gradients->Differentiate(GradientsOfOneRow()).status(); },
        variant.name == "Bert" ? 1 : 7);
  }
}

TEST_F(StandInTest, ALossAtAnyCallOfLoadingReplayingAndUnloadingIsReported) {
  const testing::RandomModel model(Families().front(), {.layers = 1, .heads = 2});
  const BackendOptions options{.device = kGpu,
                               .fused_kernels = true,
                               .cuda_graphs = true,
                               .streams = 1,
                               .max_batch_tokens = 128};
  ExpectEveryLossIsReported([&]() -> absl::Status {
    PITH_ASSIGN_OR_RETURN(const Backends backends,
                          LoadBackends(model.config(), model.file(), options));
    return backends.packed.backend->Forward(TrialBatch(model.config(), 20)).status();
  });
}

TEST_F(StandInTest, ALossAtAnyCallOfATrainingStepIsReported) {
  const testing::RandomModel model(Families().front(), {.layers = 1, .heads = 2});
  Random random(0);
  const train::Example example{testing::RandomSequence(random, 5), 5, {1}};
  const std::vector<train::Row> rows = {{&example, explain::Mask::All(5)}};
  const train::Chunk chunk = train::MakeChunks(rows, 100).front();
  const train::Options options{.class_weights = {1, 1}, .max_gradient_norm = 1, .dropout = 0.1};
  ExpectEveryLossIsReported([&]() -> absl::Status {
    PITH_ASSIGN_OR_RETURN(const auto learner,
                          train::Learner::Create(model.folder(), options, kGpu, true));
    PITH_RETURN_IF_ERROR(learner->Accumulate(chunk, 1, 0).status());
    PITH_RETURN_IF_ERROR(learner->Update(1, 0.1));
    return learner->Predict(chunk).status();
  });
}

TEST_F(StandInTest, ALoadThatRunsOutOfMemoryAtAnyStepLeavesNothingBehind) {
  const testing::RandomModel model(*FindFamily("modernbert"), {.hidden = 512, .layers = 2});
  const BackendOptions options{.device = kGpu, .cuda_graphs = true, .streams = 1};
  const auto load = [&]() -> absl::StatusOr<bool> {
    PITH_ASSIGN_OR_RETURN(const Backends backends,
                          LoadBackends(model.config(), model.file(), options));
    return backends.packed.cuda_graphs;
  };
  ASSERT_TRUE(load().value());
  const std::int64_t idle = control_.device_bytes;
  int refused = 0;
  int without_graphs = 0;
  for (control_.memory_limit = idle;; control_.memory_limit += 14 << 20) {
    const absl::StatusOr<bool> graphs = load();
    ASSERT_EQ(control_.device_bytes, idle);
    if (graphs.value_or(false)) break;
    ++(graphs.ok() ? without_graphs : refused);
    ASSERT_TRUE(graphs.ok() || ReasonOf(graphs.status()) == "OUT_OF_MEMORY") << graphs.status();
  }
  control_.memory_limit = 0;
  EXPECT_GT(refused, 1);
  EXPECT_GT(without_graphs, 1);
}

// The rest shows that the stand-in notices the mistakes that the other tests rely on it for.

TEST_F(StandInTest, TheHostCannotReadTheDeviceAndMustWaitForADownload) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const at::Tensor ones = at::ones({4}, at::kCUDA);
  EXPECT_DEATH(std::_Exit(*ones.const_data_ptr<float>() == 0), "");
  const at::Tensor host =
      StagingTensor({4}, at::kFloat, ones.device()).copy_(ones, /*non_blocking=*/true);
  EXPECT_TRUE(std::isnan(host[0].item<float>()));
  Synchronize(kGpu);
  EXPECT_EQ(host[0].item<float>(), 0);
}

TEST_F(StandInTest, PithsKernelsMustBeGivenAlignedMemoryOnTheDevice) {
  const auto launch = [](const at::Tensor& x) {
    auto* packets = static_cast<cuda::Packet*>(x.data_ptr());
    cuda::CompiledKernels()->Launch(cuda::AddAndGelu{packets, packets, 1, 1},
                                    cuda::CurrentStream(0));
  };
  const at::Tensor on_device = at::ones({16}, at::kCUDA);
  launch(on_device);
  EXPECT_THROW(launch(on_device.slice(0, 1)), std::runtime_error);
  EXPECT_THROW(launch(at::ones({16})), std::runtime_error);
  EXPECT_EQ(control_.violations.exchange(0), 2);
}

TEST_F(StandInTest, AGraphMayNeitherWaitNorOutliveItsTensors) {
  const std::unique_ptr<cuda::GraphSet> graphs = cuda::MakeGraphSet(0);
  graphs->OnStream([&] {
    at::Tensor large = at::ones({4096, 4096}, at::kCUDA);
    EXPECT_ANY_THROW(graphs->Record([&] { large.sum().item(); }));
    EXPECT_GT(control_.violations.exchange(0), 0);
    cudaGetLastError();

    graphs->Record([&] { large.matmul(large); });
    graphs->Replay(0);
    EXPECT_EQ(control_.violations, 0);
    large.reset();
    cuda::ReleaseCachedMemory(0);
    EXPECT_ANY_THROW(graphs->Replay(0));
    EXPECT_GT(control_.violations.exchange(0), 0);
  });
}

}  // namespace
}  // namespace pith::model
