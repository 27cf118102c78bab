#include <sys/resource.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include <ATen/ops/tensor.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/strings.h"
#include "core/model/cpu/kernels.h"
#include "core/model/passes/masked_ops.h"
#include "core/model/serve/backends.h"
#include "core/model/serve/packed_pass.h"
#include "core/model/serve/trial.h"
#include "tests/support/random_model.h"
#include "tests/support/rounds.h"
#include "tests/support/status.h"

namespace pith::model {
namespace {

using explain::Mask;
using explain::Variable;
using schedule::Sequence;
using testing::FailsWith;
using testing::ModelVariant;
using testing::RandomModel;

// The masked pass in float64, with real numbers for what a Probe sets to a few values.
class Oracle {
 public:
  explicit Oracle(const RandomModel& model)
      : config_(model.config()),
        weights_(LoadWeights(config_, model.file(), c10::kCPU, at::kFloat).value()) {
    for (const Parameter& parameter : ListParameters(config_, 3, weights_)) {
      *parameter.tensor = parameter.tensor->to(at::kDouble);
    }
  }

  at::Tensor Logits(const Sequence& sequence, Variable variable,
                    const std::vector<double>& by_unit) const {
    schedule::Batch row{.row_starts = {0, sequence.size()}};
    std::vector<int> units;
    std::vector<double> by_token;
    for (const Sequence::Token& token : sequence.tokens) {
      row.ids.push_back(token.id);
      row.type_ids.push_back(token.type_id);
      row.positions.push_back(static_cast<int>(row.positions.size()));
      units.push_back(token.unit);
      by_token.push_back(token.unit == Sequence::kAlwaysKept ? 1 : by_unit[token.unit]);
    }
    row.tokens = row.positions;
    if (config_.causal) row.head_offsets = {sequence.size() - 1};
    const DeviceBatch lists = Upload(config_, row, c10::kCPU);
    const at::Tensor values = at::tensor(by_token, at::kDouble);
    MaskedTokens tokens{weights_.words.index_select(0, lists.ids), values, at::tensor(units)};
    if (variable != Variable::kMask) {
      const at::Tensor origin =
          weights_.words[sequence.mask_id].mul(variable == Variable::kPathFromZero ? 0 : 1);
      tokens.words = origin.add(tokens.words.sub(origin).mul(values.unsqueeze(1)));
      tokens.keep = values.clone().fill_(1);
    }
    return MakeMaskedOps(config_, weights_, row, lists, tokens)->Logits()[0];
  }

 private:
  Config config_;
  Weights weights_;
};

std::vector<double> AsNumbers(const Mask& mask) {
  std::vector<double> numbers(mask.size(), 0);
  for (const int unit : mask.Ones()) numbers[unit] = 1;
  return numbers;
}

void ExpectPackedEqualsMasked(const RandomModel& model, const BackendOptions& options) {
  Random random(0);
  const Oracle oracle(model);
  schedule::Scheduler scheduler({.max_batch_tokens = 4096});
  const auto backend = LoadBackends(model.config(), model.file(), options).value().packed.backend;
  for (const int units : {1, 12, 90}) {
    Sequence sequence = testing::RandomSequence(random, units);
    sequence.tokens.back().type_id = 1;
    sequence.tokens.push_back({.id = 2, .type_id = 1});
    sequence.causal = model.config().causal;
    const std::vector<Mask> masks = testing::RandomMasks(random, units, 12);
    const explain::Logits packed =
        testing::StartRound(
            *scheduler.Open({.backend = backend, .sequence = sequence, .shares_prefix = true}),
            {masks})
            .get()
            .value();
    for (int row = 0; row < packed.rows(); ++row) {
      const at::Tensor masked = oracle.Logits(sequence, Variable::kMask, AsNumbers(masks[row]));
      for (int label = 0; label < 3; ++label) {
        EXPECT_NEAR(packed.row(row)[label], masked[label].item<double>(), 1e-5)
            << units << " units";
      }
    }
  }
}

TEST(ForwardTest, EveryFamilyHasAVariantUnderTest) {
  for (const Family& family : Families()) {
    EXPECT_GT(
        std::ranges::count(testing::ModelVariants(), family.model_type, &ModelVariant::model_type),
        0)
        << family.model_type;
  }
}

class VariantTest : public ::testing::TestWithParam<int> {
 protected:
  static const ModelVariant& variant() { return testing::ModelVariants()[GetParam()]; }
};
INSTANTIATE_TEST_SUITE_P(Each, VariantTest,
                         ::testing::Range(0, static_cast<int>(testing::ModelVariants().size())),
                         [](const auto& each) {
                           return std::string(testing::ModelVariants()[each.param].name);
                         });

TEST_P(VariantTest, PackedEqualsMaskedAtEveryDepth) {
  for (const int layers : {1, 2, 4}) {
    SCOPED_TRACE(Cat(layers, " layers"));
    const RandomModel model(variant(), {.layers = layers});
    ExpectPackedEqualsMasked(model, {.cpu_kernels = false});
    ExpectPackedEqualsMasked(model, {.cpu_kernels = true});
  }
}

TEST_P(VariantTest, OwnKernelsServeAllButAConvolutionAndNothingIsLogged) {
  const RandomModel model(variant(), {.hidden = 36, .heads = 2});
  ::testing::internal::CaptureStderr();
  const LoadedBackend loaded = LoadBackends(model.config(), model.file(), {}).value().packed;
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(loaded.cpu_kernels.empty(),
            cpu::BestKernels() == nullptr || model.config().convolution.width > 0);
}

// The row is longer than the blocks of queries in either pass.
TEST_P(VariantTest, TheHeadReadsTheTokenThatTheBatchNamesWhateverTheRowsOrder) {
  const std::string settings =
      Cat(R"({"max_position_embeddings": 700)", variant().settings == "{}" ? "" : ",",
          variant().settings.substr(1));
  const bool decoder = FindFamily(variant().model_type)->is_decoder;
  const RandomModel model({.model_type = variant().model_type, .settings = settings},
                          {.hidden = 36, .layers = 2, .heads = 2, .predicts_tokens = !decoder});
  schedule::Batch batch = TrialBatch(model.config(), 600);
  const std::span<int> last = std::span(batch.tokens).last(600);
  batch.head_offsets = {0, 0, 0, 0, 550};
  const auto run = [&](bool own) {
    const Backends backends =
        LoadBackends(model.config(), model.file(), {.cpu_kernels = own}).value();
    return backends.packed.backend->Forward(batch).value().values;
  };
  const std::vector<float> expected = run(false);
  EXPECT_THAT(run(true), ::testing::Pointwise(::testing::FloatNear(1e-5), expected));
  if (decoder) return;  // Its rows go by position.
  std::swap(last[0], last[550]);
  batch.head_offsets.clear();
  Random(0).ShuffleFront(last.subspan(1), 599);
  EXPECT_THAT(run(false), ::testing::Pointwise(::testing::FloatNear(1e-5), expected));
  EXPECT_THAT(run(true), ::testing::Pointwise(::testing::FloatNear(1e-5), expected));
}

// As a GPU serves it, on the CPU's operators.
TEST_P(VariantTest, Float16IsNearFloat32) {
  const RandomModel model(variant(), {});
  const auto run = [&](c10::ScalarType dtype) {
    Weights weights = LoadWeights(model.config(), model.file(), at::kCPU, dtype).value();
    if (model.config().pre_norm) {  // Together these take the running sum beyond float16's 65504.
      for (LayerWeights& layer : weights.layers) {
        layer.down.bias = layer.down.weight.new_zeros({model.config().hidden});
        layer.down.bias[0].fill_(32768);
      }
    }
    return PackedPass(model.config(), weights, {})
        .Forward(TrialBatch(model.config(), 70))
        .value()
        .values;
  };
  EXPECT_THAT(run(at::kHalf), ::testing::Pointwise(::testing::FloatNear(0.02), run(at::kFloat)));
}

TEST(ForwardTest, OwnKernelsServeWidthsThatFillNoVector) {
  if (cpu::BestKernels() == nullptr) GTEST_SKIP() << "Pith has no kernels for this processor.";
  for (const auto& [hidden, heads] : {std::pair(21, 3), {100, 2}, {416, 4}}) {
    SCOPED_TRACE(hidden);
    const RandomModel model(Families().front(), {.hidden = hidden, .layers = 2, .heads = heads});
    EXPECT_EQ(LoadBackends(model.config(), model.file(), {}).value().packed.cpu_kernels,
              cpu::BestKernels()->name);
    ExpectPackedEqualsMasked(model, {});
  }
}

// Of the middle label, as a softmax head or any other has it.
double LogOddsOf(const at::Tensor& logits, explain::Head head) {
  const double own = logits[1].item<double>();
  return head == explain::Head::kSoftmax ? own - logits[0].logaddexp(logits[2]).item<double>()
                                         : own;
}

TEST_P(VariantTest, EveryKindOfGradientEqualsFiniteDifferencesEvenAtRemovedUnits) {
  const RandomModel model(variant(), {});
  const Oracle oracle(model);
  const Backends backends = LoadBackends(model.config(), model.file(), {}).value();
  schedule::Scheduler scheduler({.max_batch_tokens = 200});
  Random random(1);

  struct Case {
    Sequence sequence;
    explain::GradientRound round;
    testing::FutureGradients gradients;
  };
  std::vector<Case> cases;  // Of different lengths and kinds, and open together to share batches.
  for (const Variable variable :
       {Variable::kMask, Variable::kPathFromMaskToken, Variable::kPathFromZero}) {
    for (const explain::Head head : {explain::Head::kSoftmax, explain::Head::kSigmoid}) {
      const int units = 3 + random.Below(5);
      Sequence sequence = testing::RandomSequence(random, units, /*ids=*/99);
      sequence.mask_id = 99;
      sequence.tokens.push_back({.id = 7, .unit = units - 1});
      sequence.tokens.push_back({.id = 2});
      sequence.causal = model.config().causal;
      // A decoder's first token can be removed, and then has no kept one to attend to.
      if (sequence.causal && head == explain::Head::kSigmoid) sequence.tokens.front().unit = 0;
      const explain::GradientRound round{
          .variable = variable,
          .probes = {{Mask::None(units), 0},
                     {testing::RandomMasks(random, units, 1)[0], 0.5},
                     {Mask::All(units), 1}},
          .head = head,
          .target = 1};
      const auto session = scheduler.Open({.sequence = sequence, .gradients = backends.gradients});
      cases.push_back({sequence, round, testing::StartGradients(*session, round)});
    }
  }

  for (Case& each : cases) {
    const explain::Gradients gradients = each.gradients.get().value();
    for (std::size_t row = 0; row < each.round.probes.size(); ++row) {
      const explain::Probe& probe = each.round.probes[row];
      std::vector<double> point = AsNumbers(probe.mask);
      if (each.round.variable != Variable::kMask) point.assign(point.size(), probe.along);
      const auto moved = [&](std::size_t unit, double step) {
        std::vector<double> values = point;
        values[unit] += step;
        return LogOddsOf(oracle.Logits(each.sequence, each.round.variable, values),
                         each.round.head);
      };
      EXPECT_NEAR(explain::LogOdds(each.round.head, gradients.logits.row(static_cast<int>(row)), 1),
                  moved(0, 0), 1e-5);
      ASSERT_EQ(gradients.by_unit[row].size(), point.size());
      for (std::size_t unit = 0; unit < point.size(); ++unit) {
        constexpr double kStep = 1e-7;
        const double slope = (moved(unit, kStep) - moved(unit, -kStep)) / (2 * kStep);
        EXPECT_NE(slope, 0);
        EXPECT_NEAR(gradients.by_unit[row][unit], slope, 1e-5 * (1 + std::abs(slope)));
      }
    }
  }
}

TEST(GradientTest, ARowThatWouldFillTheMemoryIsRefused) {
  const RandomModel model(
      {.model_type = "modernbert", .settings = R"({"max_position_embeddings": 1000000})"}, {});
  const schedule::GradientBatch batch{.rows = TrialBatch(model.config(), 1000000)};
  const Backends backends =
      LoadBackends(model.config(), model.file(), {.cpu_kernels = false}).value();
  // So that it fits no machine.
  rlimit usual{};
  getrlimit(RLIMIT_AS, &usual);
  const rlimit narrow{std::min<rlim_t>(usual.rlim_cur, rlim_t{20} << 30), usual.rlim_max};
  setrlimit(RLIMIT_AS, &narrow);
  const absl::Status status = backends.gradients->Differentiate(batch).status();
  setrlimit(RLIMIT_AS, &usual);
  EXPECT_THAT(status,
              FailsWith(absl::StatusCode::kResourceExhausted, "an input of 1000000 tokens"));
}

TEST(TrialTest, ABackendThatTakesPlacesInARowForPositionsFailsIt) {
  for (const char* family : {"bert", "modernbert"}) {
    const RandomModel model(*FindFamily(family), {});
    const auto backend = LoadBackends(model.config(), model.file(), {}).value().packed.backend;
    schedule::Batch batch = TrialBatch(model.config(), 40);
    const explain::Logits expected = backend->Forward(batch).value();
    std::iota(batch.positions.begin(), batch.positions.end(), 0);
    EXPECT_FALSE(CheckAgreement(backend->Forward(batch), expected, Precision::kFloat16).ok());
  }
}

TEST(ForwardTest, AnIndexOutsideATableNeverReachesTheDevice) {
  const RandomModel model(Families().front(), {});
  const auto refused = FailsWith(absl::StatusCode::kInternal, "outside the model's tables");
  for (const bool own : {false, true}) {
    const Backends backends =
        LoadBackends(model.config(), model.file(), {.cpu_kernels = own}).value();
    for (const auto& [id, type_id, position] : {std::tuple(100, 0, 0), {0, 2, 0}, {0, 0, 512}}) {
      const schedule::Batch batch{{id}, {type_id}, {position}, {0}, {0, 1}};
      EXPECT_THAT(backends.packed.backend->Forward(batch), refused);
      EXPECT_THAT(backends.gradients->Differentiate({batch, {{}}, {1}, {1}, {0}}), refused);
    }
    EXPECT_THAT(
        backends.gradients->Differentiate({{{0}, {0}, {0}, {0}, {0, 1}}, {{}}, {1}, {1}, {100}}),
        refused);
  }
}

}  // namespace
}  // namespace pith::model
