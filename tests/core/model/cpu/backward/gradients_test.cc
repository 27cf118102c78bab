// Whole models on Pith's kernels, against LibTorch's autograd. That is in float64, since its own
// rounding in float32 differs between processors.

#include <algorithm>
#include <array>
#include <cmath>
#include <future>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/random.h"
#include "core/base/strings.h"
#include "core/model/serve/backends.h"
#include "core/model/serve/cpu_gradients.h"
#include "core/model/serve/gradient_backend.h"
#include "core/model/serve/gradient_trial.h"
#include "core/model/serve/trial.h"
#include "tests/core/model/cpu/backward/kernel_sets.h"
#include "tests/support/random_model.h"
#include "tests/support/status.h"

namespace pith::model {
namespace {

using schedule::GradientBatch;
using schedule::TokenGradients;
using testing::FailsWith;
using testing::KernelSet;
using testing::RandomModel;

// Rows with gaps in their positions, in units of one to three tokens. A unit's `keep` is drawn from
// `keeps`, but that of the token which the head reads is 1.
GradientBatch RandomRows(Random& random, const std::vector<int>& lengths,
                         const std::vector<float>& keeps = {0, 0.05F, 0.2F, 1}) {
  GradientBatch batch;
  schedule::Batch& rows = batch.rows;
  for (const int length : lengths) {
    const int head = random.Below(length);
    for (int token = 0, position = 0, unit = 0; token < length; ++token) {
      const bool begins = token % 3 == 0 || token == head || token == head + 1 || random.Below(2);
      unit += begins ? 1 : 0;
      const float drawn = keeps[random.Below(static_cast<int>(keeps.size()))];
      batch.keep.push_back(token == head ? 1 : begins ? drawn : batch.keep.back());
      batch.units.push_back(unit);
      batch.along.push_back(static_cast<float>(random.Uniform()));
      batch.origin_ids.push_back(random.Below(2) == 0 ? schedule::Batch::kZeroVector : 99);
      rows.tokens.push_back(static_cast<int>(rows.ids.size()));
      rows.ids.push_back(random.Below(99));
      rows.type_ids.push_back(0);
      rows.positions.push_back(position);
      position += random.Below(8) == 0 ? 2 + random.Below(9) : 1;
    }
    rows.row_starts.push_back(static_cast<int>(rows.tokens.size()));
    rows.head_offsets.push_back(head);
    batch.objectives.push_back(
        {random.Below(2) == 0 ? explain::Head::kSoftmax : explain::Head::kSigmoid,
         random.Below(3)});
  }
  return batch;
}

auto ListsOf(const TokenGradients& gradients) {
  return std::array{gradients.logits.values, gradients.keep, gradients.along, gradients.attention};
}

void ExpectNear(const TokenGradients& actual, const TokenGradients& expected) {
  constexpr std::array kNames = {"logits", "keep", "along", "attention"};
  for (std::size_t list = 0; list < kNames.size(); ++list) {
    const std::vector<float> values = ListsOf(expected)[list];
    const auto [low, high] = std::ranges::minmax(values);
    const float largest = std::max(-low, high);
    EXPECT_GT(largest, 1e-3) << kNames[list];
    EXPECT_THAT(ListsOf(actual)[list],
                ::testing::Pointwise(::testing::FloatNear(2e-5F * largest), values))
        << kNames[list];
  }
}

// One model, on both passes.
class Passes {
 public:
  Passes(const RandomModel& model, const KernelSet& kernels)
      : weights_(LoadWeights(model.config(), model.file(), c10::kCPU, at::kFloat).value()),
        autograd_(MakeGradientBackend(
            model.config(), [this] { return weights_; }, {}, at::kDouble)),
        own_(MakeCpuBackend(model.config(), weights_, *kernels.forward)),
        kernels_(kernels.backward) {
    own_.unpack = nullptr;  // The kernels must do without a second copy of the weights.
  }

  const Weights& weights() const { return weights_; }
  std::shared_ptr<const schedule::GradientBackend> Own(CpuGradientOptions options = {}) const {
    if (options.kernels == nullptr) options.kernels = kernels_;
    return MakeCpuGradientBackend(own_, options);
  }
  void ExpectAgreement(const GradientBatch& batch) const {
    ExpectNear(Own()->Differentiate(batch).value(), autograd_->Differentiate(batch).value());
  }

 private:
  Weights weights_;
  std::shared_ptr<const schedule::GradientBackend> autograd_;
  CpuBackend own_;
  const cpu::GradientKernels* kernels_;
};

std::vector<testing::ModelVariant> ServedVariants() {
  std::vector<testing::ModelVariant> variants;
  for (const testing::ModelVariant& variant : testing::ModelVariants()) {
    if (variant.name != "DebertaWithConvolution") variants.push_back(variant);
  }
  variants.push_back({"DebertaWithKeysAlone", "deberta-v2",
                      R"({"relative_attention": true, "pos_att_type": ["c2p"],
                          "max_relative_positions": 70})"});
  return variants;
}

class KernelGradientsTest : public ::testing::Test {
 protected:
  void SetUp() override {
    if (cpu::BestKernels() == nullptr) GTEST_SKIP() << "Pith has no kernels for this processor.";
  }

  Random random_{0};
};

class EachVariantTest : public KernelGradientsTest, public ::testing::WithParamInterface<int> {
 protected:
  static testing::ModelVariant variant() { return ServedVariants()[GetParam()]; }
};
INSTANTIATE_TEST_SUITE_P(Gradients, EachVariantTest,
                         ::testing::Range(0, static_cast<int>(ServedVariants().size())),
                         [](const auto& each) {
                           return std::string(ServedVariants()[each.param].name);
                         });

// The longest row has three blocks of queries, and a head's width fills no vector.
TEST_P(EachVariantTest, EqualAutogradsWithGapsAtEveryDepthAndKeep) {
  const RandomModel language_model(variant(), {.hidden = 32, .layers = 2, .predicts_tokens = true});
  for (const KernelSet& kernels : {testing::NativeKernels(), testing::WideKernels()}) {
    SCOPED_TRACE(kernels.name);
    for (const int layers : {1, 3}) {
      SCOPED_TRACE(Cat(layers, " layers"));
      const Passes passes(RandomModel(variant(), {.hidden = 36, .layers = layers, .heads = 2}),
                          kernels);
      passes.ExpectAgreement(RandomRows(random_, {1, 2, 17, 17, 101}));
      for (const float keep : {0.0F, 0.05F, 1.0F}) {
        SCOPED_TRACE(keep);
        passes.ExpectAgreement(RandomRows(random_, {3, 19}, {keep}));
      }
    }
    GradientBatch batch = RandomRows(random_, {5, 16});
    if (language_model.config().causal) {
      AddTrialHeads(language_model.config(), batch.rows);
      batch.objectives = {{}, {.head = explain::Head::kLikelihood, .target = 1}};
      batch.keep[4] = batch.keep.back() = 1;
    }
    Passes(language_model, kernels).ExpectAgreement(batch);
  }
}

void ExpectOneResultHoweverItRuns(const Passes& passes, Random& random) {
  const GradientBatch batch = RandomRows(random, {2, 9, 50});
  const auto expected = ListsOf(passes.Own({.threads = 1})->Differentiate(batch).value());
  // In the last two, only one or some of the layers keep their records.
  for (const CpuGradientOptions& options : {CpuGradientOptions{.threads = 3},
                                            {.threads = 1, .kept_bytes = 0},
                                            {.threads = 2, .max_record_bytes = 0},
                                            {.threads = 1, .max_record_bytes = 250'000}}) {
    EXPECT_EQ(ListsOf(passes.Own(options)->Differentiate(batch).value()), expected);
  }
  const auto reused = passes.Own({.threads = 1});
  GradientBatch spoilt = RandomRows(random, {66});
  std::ranges::fill(spoilt.along, NAN);
  ASSERT_TRUE(std::isnan(reused->Differentiate(spoilt).value().keep.back()));
  EXPECT_EQ(ListsOf(reused->Differentiate(batch).value()), expected);
}

TEST_F(KernelGradientsTest, DependOnNeitherThreadsNorBatchmatesNorMemoryNorTheBatchBefore) {
  for (const testing::ModelVariant& variant : ServedVariants()) {
    const RandomModel model(variant, {.hidden = 20, .layers = 4, .heads = 2});
    for (const KernelSet& kernels : {testing::NativeKernels(), testing::WideKernels()}) {
      SCOPED_TRACE(Cat(variant.name, ", ", kernels.name));
      ExpectOneResultHoweverItRuns(Passes(model, kernels), random_);
    }
  }
}

TEST_F(KernelGradientsTest, EqualAutogradsWhenHeadsAndLayersSpanSeveralPanelsAndBlocks) {
  for (const testing::ModelVariant& variant : ServedVariants()) {
    if (variant.name != "Bert" && variant.name != "Deberta" && variant.name != "ModernBert")
      continue;
    SCOPED_TRACE(variant.name);
    Passes(RandomModel(variant, {.hidden = 140, .layers = 2, .heads = 2}), testing::NativeKernels())
        .ExpectAgreement(RandomRows(random_, {20, 200}));
  }
}

TEST_F(KernelGradientsTest, ConcurrentBatchesDoNotShareAWorkspace) {
  const Passes passes(RandomModel(Families().front(), {}), testing::NativeKernels());
  const auto backend = passes.Own();
  const auto run = [&](int seed) {
    Random random(seed);
    std::vector<std::vector<float>> results;
    results.reserve(10);
    for (int length = 30; length < 40; ++length) {
      results.push_back(backend->Differentiate(RandomRows(random, {length})).value().attention);
    }
    return results;
  };
  std::array together = {std::async(std::launch::async, run, 0),
                         std::async(std::launch::async, run, 1)};
  const std::array results = {together[0].get(), together[1].get()};
  EXPECT_EQ(results, (std::array{run(0), run(1)}));
}

TEST_F(KernelGradientsTest, ALoadedModelDifferentiatesOnThem) {
  const RandomModel model(Families().front(), {});
  const GradientBatch batch = RandomRows(random_, {30});
  const auto loaded = [&](bool own) {
    const Backends backends =
        LoadBackends(model.config(), model.file(), {.cpu_kernels = own}).value();
    return ListsOf(backends.gradients->Differentiate(batch).value());
  };
  const auto expected =
      ListsOf(Passes(model, testing::NativeKernels()).Own()->Differentiate(batch).value());
  EXPECT_EQ(loaded(true), expected);
  EXPECT_NE(loaded(false), expected);  // The passes round differently.
}

TEST_F(KernelGradientsTest, TheTrialAtLoadCatchesAWrongKernel) {
  const RandomModel model(Families().front(), {});
  const Passes passes(model, testing::NativeKernels());
  const GradientTrial trial(model.config(), passes.weights());
  EXPECT_EQ(trial.Check(*passes.Own()), absl::OkStatus());
  cpu::GradientKernels wrong = *testing::NativeKernels().backward;
  wrong.reverse_normalize = [](const cpu::Norm&, const float*, float*) {};
  EXPECT_THAT(trial.Check(*passes.Own({.kernels = &wrong})),
              FailsWith(absl::StatusCode::kInternal, "gradients differ"));
}

TEST_F(KernelGradientsTest, ARowThatWouldFillTheMemoryIsRefused) {
  const RandomModel model(
      {.model_type = "modernbert", .settings = R"({"max_position_embeddings": 1000000,
                                           "intermediate_size": 200000})"},
      {.hidden = 4, .layers = 1, .heads = 1});
  EXPECT_THAT(Passes(model, testing::NativeKernels())
                  .Own()
                  ->Differentiate({.rows = TrialBatch(model.config(), 1000000)}),
              FailsWith(absl::StatusCode::kResourceExhausted, "an input of 1000000 tokens"));
}

TEST(GradientWorkspaceTest, GrowsNoFasterThanTheTokens) {
  for (const testing::ModelVariant& variant : ServedVariants()) {
    const RandomModel model(variant, {});
    const auto bytes = [&](int tokens) {
      return cpu::GradientWorkspace::Bytes(model.config(), {1, tokens, tokens});
    };
    for (int tokens = 32; tokens <= 1 << 20; tokens *= 2) {
      EXPECT_LE(bytes(2 * tokens), 2 * bytes(tokens)) << variant.name << ", " << tokens;
    }
  }
}

}  // namespace
}  // namespace pith::model
