// Each way of running on a GPU, against float32 on the CPU. The CPU is also run against itself, so
// that these tests are exercised where there is no GPU.
#include "core/model/device/cuda.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <future>
#include <optional>
#include <set>
#include <string>

#include <ATen/ops/ones.h>
#include <absl/cleanup/cleanup.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/hub/source.h"
#include "core/model/device/torch_support.h"
#include "core/model/gpu/fused_ops.h"
#include "core/model/serve/classifier.h"
#include "core/model/serve/trial.h"
#include "tests/support/gpu.h"
#include "tests/support/random_model.h"
#include "tests/support/rounds.h"

namespace pith::model {
namespace {

using explain::Mask;
using schedule::Scheduler;
using schedule::Sequence;
using SharedBackend = std::shared_ptr<const schedule::Backend>;

struct Variant {
  std::string name;
  BackendOptions options;
  double tolerance = 0;  // On probabilities.
};

void PrintTo(const Variant& variant, std::ostream* out) { *out << variant.name; }

class DeviceTest : public ::testing::TestWithParam<Variant> {
 protected:
  // Even the CPU's tests open the libraries first, for the sake of later tests in this process.
  void SetUp() override {
    cuda::LoadLibraries().IgnoreError();
    const BackendOptions& options = GetParam().options;
    if ((options.fused_kernels || options.cuda_graphs) && cuda::CompiledKernels() == nullptr) {
      GTEST_SKIP() << "This build had no nvcc.";
    }
    if (options.device.gpu) testing::RequireGpu();
  }

  // Fused kernels and graphs are not asked of a model that they cannot take, so that every warning
  // is a fault.
  static Backends LoadOnDevice(const testing::RandomModel& model) {
    BackendOptions options = GetParam().options;
    options.fused_kernels = options.fused_kernels && CheckFusable(model.config()).ok();
    options.cuda_graphs = options.cuda_graphs && !model.config().causal;
    return LoadBackends(model.config(), model.file(), options).value();
  }

  // A fall back to the plain path would pass the comparisons unnoticed.
  static SharedBackend ExpectOptionsInUse(const Config& config, const LoadedBackend& loaded) {
    EXPECT_TRUE(!config.scores_distances() || !loaded.flash_attention);
    EXPECT_EQ(loaded.fused_kernels, GetParam().options.fused_kernels && CheckFusable(config).ok());
    EXPECT_EQ(loaded.cuda_graphs, GetParam().options.cuda_graphs && !config.causal);
    return loaded.backend;
  }

  // Runs random masks of all `sequences` at once, in small batches on three workers.
  void ExpectSameProbabilities(const SharedBackend& actual, const SharedBackend& expected,
                               const std::vector<Sequence>& sequences) {
    Scheduler workers({.workers = 3, .max_batch_tokens = 1024});
    Scheduler one_lane({});
    std::vector<std::pair<testing::FutureLogits, testing::FutureLogits>> rounds;
    for (const Sequence& sequence : sequences) {
      const int units = sequence.units();
      const std::vector<Mask> masks = testing::RandomMasks(random_, units, 24);
      rounds.emplace_back(
          testing::StartRound(
              *workers.Open({.backend = actual, .sequence = sequence, .shares_prefix = true}),
              {masks}),
          testing::StartRound(*one_lane.Open({expected, sequence, true}), {masks}));
    }
    std::vector<double> all;
    for (auto& [actual_round, expected_round] : rounds) {
      const explain::Logits got = actual_round.get().value();
      const explain::Logits wanted = expected_round.get().value();
      for (int row = 0; row < wanted.rows(); ++row) {
        const auto probabilities = explain::Probabilities(explain::Head::kSigmoid, wanted.row(row));
        EXPECT_THAT(
            explain::Probabilities(explain::Head::kSigmoid, got.row(row)),
            ::testing::Pointwise(::testing::DoubleNear(GetParam().tolerance), probabilities));
        if (wanted.labels > 1) {
          EXPECT_THAT(explain::Probabilities(explain::Head::kSoftmax, got.row(row)),
                      ::testing::Pointwise(
                          ::testing::DoubleNear(GetParam().tolerance),
                          explain::Probabilities(explain::Head::kSoftmax, wanted.row(row))));
        }
        all.push_back(probabilities.front());
      }
    }
    EXPECT_GT(std::ranges::max(all) - std::ranges::min(all), 0.1) << "Flat outputs prove nothing.";
  }

  Random random_{0};
};

TEST_P(DeviceTest, ConcurrentRequestsOnSeveralLanesMatchFloat32) {
  for (const testing::ModelVariant& variant : testing::ModelVariants()) {
    SCOPED_TRACE(variant.name);
    const testing::RandomModel model(variant, {.hidden = 128, .heads = 2});
    std::vector<Sequence> sequences;
    for (const int units : {1, 2, 7, 24, 24, 24, 63, 129, 510}) {
      sequences.push_back(
          testing::EndedFor(model.config().causal, testing::RandomSequence(random_, units)));
    }
    ExpectSameProbabilities(ExpectOptionsInUse(model.config(), LoadOnDevice(model).packed),
                            LoadBackends(model.config(), model.file(), {}).value().packed.backend,
                            sequences);
  }
}

TEST_P(DeviceTest, ALanguageModelMatchesFloat32) {
  for (const testing::ModelVariant& variant : testing::ModelVariants()) {
    SCOPED_TRACE(variant.name);
    if (FindFamily(variant.model_type)->is_decoder) continue;  // The next test has those.
    const testing::RandomModel model(variant, {.predicts_tokens = true});
    ExpectSameProbabilities(
        LoadOnDevice(model).packed.backend,
        LoadBackends(model.config(), model.file(), {}).value().packed.backend,
        {testing::RandomSequence(random_, 7), testing::RandomSequence(random_, 63)});
  }
}

// A gradient has no bound, and its rounding error grows with it.
void ExpectSameGradient(const std::vector<float>& got, const std::vector<float>& wanted,
                        double tolerance) {
  const auto [low, high] = std::ranges::minmax(wanted);
  EXPECT_GT(high - low, 1e-3) << "Flat outputs prove nothing.";
  const auto near = ::testing::FloatNear(static_cast<float>(tolerance * (1 + high - low)));
  EXPECT_THAT(got, ::testing::Pointwise(near, wanted));
}

// Requests with prefixes and labels of their own share batches. The reference shares nothing.
TEST_P(DeviceTest, ADecodersLabelsAndGradientsAfterAPrefixMatchWholeRows) {
  const std::vector<std::vector<std::int32_t>> labels = {{5}, {6, 7, 8}, {6, 9}, {3, 4}};
  for (const testing::ModelVariant& variant : testing::ModelVariants()) {
    if (!FindFamily(variant.model_type)->is_decoder) continue;
    SCOPED_TRACE(variant.name);
    const testing::RandomModel model(variant, {.predicts_tokens = true});
    const Backends actual = LoadOnDevice(model);
    const Backends expected =
        LoadBackends(model.config(), model.file(), {.cpu_kernels = false}).value();
    Scheduler workers({.workers = 3, .max_batch_tokens = 512});
    std::vector<std::shared_ptr<schedule::Session>> sessions;  // In pairs.
    std::vector<testing::FutureLogits> rounds;
    for (const auto& [fixed, count] : {std::pair(0, 2), {3, 4}, {37, 1}, {300, 3}}) {
      Sequence sequence = testing::EndedFor(true, testing::RandomSequence(random_, 12));
      sequence.tokens.erase(sequence.tokens.begin());
      for (int token = 0; token < fixed; ++token) {
        sequence.tokens.insert(sequence.tokens.begin(), {.id = random_.Below(100)});
      }
      sequence.continuations =
          std::make_shared<schedule::Continuations>(std::span(labels).last(count));
      const std::vector<Mask> masks = testing::RandomMasks(random_, 12, 24);
      for (const Backends* each : {&actual, &expected}) {
        sessions.push_back(workers.Open({.backend = each->packed.backend,
                                         .sequence = sequence,
                                         .exclusive = each == &expected,
                                         .gradients = each->gradients,
                                         .shares_prefix = each == &actual}));
        rounds.push_back(testing::StartRound(*sessions.back(), {masks}));
      }
    }
    const auto near = ::testing::FloatNear(static_cast<float>(10 * GetParam().tolerance));
    for (std::size_t i = 0; i < sessions.size(); i += 2) {
      EXPECT_THAT(rounds[i].get().value().values,
                  ::testing::Pointwise(near, rounds[i + 1].get().value().values));
      for (const auto variable : {explain::Variable::kMask, explain::Variable::kAttention}) {
        const explain::GradientRound round{
            .variable = variable,
            .probes = {{.mask = ~testing::RandomMasks(random_, 12, 1).front(), .fade = 0.5}},
            .head = explain::Head::kLikelihood};
        const auto gradient = [&](std::size_t session) {
          return testing::StartGradients(*sessions[session], round).get().value().by_unit.front();
        };
        ExpectSameGradient(gradient(i), gradient(i + 1), GetParam().tolerance);
      }
    }
  }
}

TEST_P(DeviceTest, GradientsOnSeveralLanesMatchTheCpus) {
  for (const testing::ModelVariant& variant : testing::ModelVariants()) {
    SCOPED_TRACE(variant.name);
    const testing::RandomModel model(variant, {});
    const auto actual = LoadOnDevice(model).gradients;
    const auto expected = LoadBackends(model.config(), model.file(), {}).value().gradients;
    Scheduler workers({.workers = 3, .max_batch_tokens = 256});
    const Sequence sequence =
        testing::EndedFor(model.config().causal, testing::RandomSequence(random_, 24));
    for (const auto variable : {explain::Variable::kMask, explain::Variable::kPathFromMaskToken}) {
      explain::GradientRound round{.variable = variable};
      for (const Mask& mask : testing::RandomMasks(random_, 24, 20)) {
        round.probes.push_back({mask, static_cast<float>(random_.Uniform())});
      }
      const auto run = [&](const auto& backend) {
        const auto session = workers.Open({.sequence = sequence, .gradients = backend});
        return testing::StartGradients(*session, round).get().value().by_unit;
      };
      const auto got = run(actual);
      const auto wanted = run(expected);
      for (std::size_t row = 0; row < wanted.size(); ++row) {
        ExpectSameGradient(got[row], wanted[row], GetParam().tolerance);
      }
    }
  }
}

TEST_P(DeviceTest, ATrainedModelMatchesFloat32) {
  const char* source = std::getenv("PITH_GPU_MODEL");
  if (source == nullptr) GTEST_SKIP() << "Set PITH_GPU_MODEL, or run scripts/gpu-check.";
  const auto snapshot = hub::Fetch(source, [](const hub::DownloadProgress&) {});
  ASSERT_EQ(snapshot.status(), absl::OkStatus());
  const Classifier expected = LoadClassifier(snapshot->folder, {}).value();
  std::vector<Sequence> sequences;
  for (const char* text : {"The plot is thin, but the two leads are so charming that I smiled.",
                           "Not bad, although never as funny as it thinks it is.",
                           "A dreadful script, beautifully shot and badly acted."}) {
    const text::Encoding encoding = expected.tokenizer->Encode(text, "", 512).value();
    const auto units = text::SplitIntoUnits(text, "", encoding, text::Granularity::kToken, {});
    sequences.push_back(MakeSequence(expected.config, *expected.tokenizer, encoding, units,
                                     schedule::Replace::kAttentionMask)
                            .value());
  }
  ExpectSameProbabilities(
      ExpectOptionsInUse(expected.config,
                         LoadClassifier(snapshot->folder, {GetParam().options}).value().packed),
      expected.packed.backend, sequences);
}

INSTANTIATE_TEST_SUITE_P(
    Devices, DeviceTest,
    ::testing::Values(
        Variant{"Cpu", {}, 1e-5},
        Variant{"CudaFloat32", {.device = {0}, .precision = Precision::kFloat32}, 1e-4},
        Variant{"CudaFloat16Binned", {.device = {0}, .flash_attention = false}, 0.01},
        Variant{"CudaFloat16Flash", {.device = {0}}, 0.01},
        Variant{"CudaFusedBinned",
                {.device = {0}, .flash_attention = false, .fused_kernels = true},
                0.01},
        Variant{"CudaFused", {.device = {0}, .fused_kernels = true}, 0.01},
        Variant{"CudaGraphs", {.device = {0}, .cuda_graphs = true}, 0.01},
        Variant{
            "CudaFusedGraphs", {.device = {0}, .fused_kernels = true, .cuda_graphs = true}, 0.01}),
    ::testing::PrintToStringParamName());

TEST(FallBackTest, OnTheCpuBothOptionsSayThatTheyAreOffAndTheModelStillServes) {
  cuda::LoadLibraries().IgnoreError();
  const testing::RandomModel model(Families().front(), {});
  ::testing::internal::CaptureStderr();
  const LoadedBackend loaded =
      LoadBackends(model.config(), model.file(), {.fused_kernels = true, .cuda_graphs = true})
          .value()
          .packed;
  const std::string log = ::testing::internal::GetCapturedStderr();
  EXPECT_THAT(log, ::testing::HasSubstr("FUSED KERNELS WERE ASKED FOR BUT ARE OFF."));
  EXPECT_THAT(log, ::testing::HasSubstr("CUDA GRAPHS WERE ASKED FOR BUT ARE OFF."));
  EXPECT_FALSE(loaded.fused_kernels || loaded.cuda_graphs);
  EXPECT_EQ(loaded.backend->Forward(TrialBatch(model.config(), 20)).value().rows(), 5);
}

TEST(FallBackTest, LayersThatAreNotPlainAreGivenAsTheReasonOnlyIfFusedKernelsWereAskedFor) {
  cuda::LoadLibraries().IgnoreError();
  const testing::RandomModel model(*FindFamily("modernbert"), {});
  const auto log_of = [&](const BackendOptions& options) {
    ::testing::internal::CaptureStderr();
    EXPECT_TRUE(LoadBackends(model.config(), model.file(), options).ok());
    return ::testing::internal::GetCapturedStderr();
  };
  EXPECT_EQ(log_of({}), "");
  EXPECT_THAT(log_of({.fused_kernels = true}), ::testing::HasSubstr("only layers like BERT's"));
}

class CudaTest : public ::testing::Test {
 protected:
  void SetUp() override { testing::RequireGpu(); }
};

TEST_F(CudaTest, EachThreadKeepsAStreamOfItsOwn) {
  std::set<std::int64_t> streams;
  for (int thread = 0; thread < 3; ++thread) {
    streams.insert(std::async(std::launch::async, [] {
                     const std::int64_t stream = cuda::UseOwnStream(0);
                     EXPECT_EQ(cuda::UseOwnStream(0), stream);
                     return stream;
                   }).get());
  }
  EXPECT_EQ(streams.size(), 3);
  EXPECT_FALSE(streams.contains(0)) << "The default stream would serialise the workers.";
}

// In a process of its own, since nothing can use the GPU afterwards.
TEST_F(CudaTest, AFailedAssertionOnTheDeviceIsTakenForItsLoss) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto index_out_of_range = [] {
    const testing::RandomModel model(Families().front(), {});
    const Backends backends = LoadBackends(model.config(), model.file(), {.device = {0}}).value();
    if (!cuda::StillWorks()) std::_Exit(1);
    const absl::Status status = CatchTorchErrors([] {
      const at::Tensor one = at::ones({1}, at::TensorOptions(at::kCUDA).dtype(at::kLong));
      one.index_select(0, one.add(5)).cpu();
      return absl::OkStatus();
    });
    const absl::Status later =
        backends.packed.backend->Forward(TrialBatch(model.config(), 8)).status();
    std::_Exit(ReasonOf(status) == kDeviceFailed && ReasonOf(later) == kDeviceFailed &&
                       !cuda::StillWorks()
                   ? 0
                   : 2);
  };
  EXPECT_EXIT(index_out_of_range(), ::testing::ExitedWithCode(0), "The device is lost");
}

// Without this, a fall back to binned attention would pass the comparisons unnoticed.
TEST_F(CudaTest, FlashAttentionIsUsedUnlessTheCardPredatesIt) {
  const testing::RandomModel model(Families().front(), {.hidden = 128, .heads = 2});
  ::testing::internal::CaptureStderr();
  const LoadedBackend loaded =
      LoadBackends(model.config(), model.file(), {.device = {0}}).value().packed;
  const std::string log = ::testing::internal::GetCapturedStderr();
  EXPECT_TRUE(loaded.flash_attention || log.find("Ampere") != std::string::npos) << log;
  EXPECT_GE(MemoryBytes({0}), 2 * loaded.parameters);
}

class CudaGraphsTest : public CudaTest {
 protected:
  LoadedBackend LoadModel(bool graphs) const {
    return LoadBackends(model_->config(), model_->file(),
                        {.device = {0}, .fused_kernels = graphs, .cuda_graphs = graphs})
        .value()
        .packed;
  }

  void SetUp() override {
    if (cuda::CompiledKernels() == nullptr) GTEST_SKIP() << "This build had no nvcc.";
    CudaTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    model_.emplace(Families().front(), testing::RandomModel::Shape{.hidden = 128, .heads = 2});
  }

  std::optional<testing::RandomModel> model_;
};

TEST_F(CudaGraphsTest, ModelsComeAndGoWhileOtherThreadsReplayAllocateAndFree) {
  std::atomic<bool> done = false;
  const auto serve = [&](const LoadedBackend& loaded) {
    const schedule::Batch batch = TrialBatch(model_->config(), 30);
    const std::vector<float> first = loaded.backend->Forward(batch).value().values;
    while (!done) {
      ASSERT_EQ(loaded.backend->Forward(batch).value().values, first);
      // As a training job does when it ends. The next batch then has to call cudaMalloc.
      if (!loaded.cuda_graphs) cuda::ReleaseCachedMemory(0);
    }
  };
  const LoadedBackend with_graphs = LoadModel(true);
  const LoadedBackend without = LoadModel(false);
  auto replaying = std::async(std::launch::async, serve, with_graphs);
  auto allocating = std::async(std::launch::async, serve, without);
  {
    const absl::Cleanup stop = [&] { done = true; };
    for (int load = 0; load < 3; ++load) EXPECT_TRUE(LoadModel(true).cuda_graphs);
  }
  replaying.get();
  allocating.get();
}

TEST_F(CudaGraphsTest, UnloadingGivesTheirMemoryBack) {
  const auto held_after_a_load = [&] {
    EXPECT_TRUE(LoadModel(true).cuda_graphs);
    return MemoryBytes({0});
  };
  // The first leaves cuBLAS's workspaces behind, for later ones to use.
  const std::int64_t first = held_after_a_load();
  EXPECT_LE(held_after_a_load(), first);
}

}  // namespace
}  // namespace pith::model
