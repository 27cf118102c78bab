// Each way of running on a GPU, against float32 on the CPU. The CPU is also run against itself, so
// that these tests are exercised where there is no GPU.
#include <algorithm>
#include <cstdlib>
#include <future>
#include <set>
#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/checkpoint/source.h"
#include "core/cuda/runtime.h"
#include "core/model/classifier.h"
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
    if (GetParam().options.device.gpu) testing::RequireGpu();
  }

  // Runs random masks of all `sequences` at once, in small batches on three lanes.
  void ExpectSameProbabilities(const SharedBackend& actual, const SharedBackend& expected,
                               const std::vector<Sequence>& sequences) {
    Scheduler lanes({.lanes = 3, .max_batch_tokens = 1024});
    Scheduler one_lane({});
    std::vector<std::pair<testing::FutureLogits, testing::FutureLogits>> rounds;
    for (const Sequence& sequence : sequences) {
      const int units = 1 + std::ranges::max(sequence.tokens, {}, &Sequence::Token::unit).unit;
      const std::vector<Mask> masks = testing::RandomMasks(random_, units, 24);
      rounds.emplace_back(testing::StartRound(*lanes.Open({actual, sequence}), {masks}),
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
  for (const Family& family : Families()) {
    const testing::RandomModel model(family, {.hidden = 128, .heads = 2});
    std::vector<Sequence> sequences;
    for (const int units : {1, 2, 7, 24, 24, 24, 63, 129, 511}) {
      sequences.push_back(testing::RandomSequence(random_, units));
    }
    ExpectSameProbabilities(
        LoadPackedBackend(model.config(), model.file(), GetParam().options).value().backend,
        LoadPackedBackend(model.config(), model.file(), {}).value().backend, sequences);
  }
}

TEST_P(DeviceTest, ATrainedModelMatchesFloat32) {
  const char* source = std::getenv("PITH_GPU_MODEL");
  if (source == nullptr) GTEST_SKIP() << "Set PITH_GPU_MODEL, or run scripts/gpu-check.";
  const auto snapshot = checkpoint::Fetch(source, [](const checkpoint::DownloadProgress&) {});
  if (!snapshot.ok()) GTEST_SKIP() << snapshot.status().message();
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
      LoadClassifier(snapshot->folder, {GetParam().options}).value().packed.backend,
      expected.packed.backend, sequences);
}

INSTANTIATE_TEST_SUITE_P(
    Devices, DeviceTest,
    ::testing::Values(Variant{"Cpu", {}, 1e-5},
                      Variant{"CudaFloat32", {.device = {0}, .float16 = false}, 1e-4},
                      Variant{
                          "CudaFloat16Grouped", {.device = {0}, .flash_attention = false}, 0.01},
                      Variant{"CudaFloat16Flash", {.device = {0}}, 0.01}),
    ::testing::PrintToStringParamName());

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
  EXPECT_FALSE(streams.contains(0)) << "The default stream would serialise the lanes.";
}

// Without this, a fall back to grouped attention would pass the comparisons unnoticed.
TEST_F(CudaTest, FlashAttentionIsUsedUnlessTheCardPredatesIt) {
  const testing::RandomModel model(Families().front(), {.hidden = 128, .heads = 2});
  ::testing::internal::CaptureStderr();
  const LoadedBackend loaded =
      LoadPackedBackend(model.config(), model.file(), {.device = {0}}).value();
  const std::string log = ::testing::internal::GetCapturedStderr();
  EXPECT_TRUE(loaded.flash_attention || log.find("Ampere") != std::string::npos) << log;
  EXPECT_GE(MemoryBytes({0}), 2 * loaded.parameters);
}

}  // namespace
}  // namespace pith::model
