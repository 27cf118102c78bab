// Holds every operation of every backend to the reference. A new backend is a row of kBackends, and
// a new step a variant in tests/support/random_model.cc.
#include "core/model/cpu/ops.h"

#include <algorithm>
#include <array>
#include <functional>
#include <string>
#include <vector>

#include <ATen/ops/from_blob.h>
#include <ATen/ops/ones.h>
#include <gtest/gtest.h>

#include "core/model/gpu/fused_ops.h"
#include "core/model/passes/layer.h"
#include "core/model/passes/masked_ops.h"
#include "core/model/passes/training_ops.h"
#include "core/model/serve/cpu_packing.h"
#include "core/model/serve/packed_pass.h"
#include "tests/core/model/gpu/host_kernels.h"
#include "tests/core/model/passes/cpu_flash.h"
#include "tests/core/model/passes/reference_ops.h"
#include "tests/support/random_model.h"

namespace pith::model {
namespace {

// The name and the result of each operation, in order.
using Trace = std::vector<std::pair<std::string, at::Tensor>>;

at::Tensor CopyOf(const at::Tensor& x, int /*width*/) { return x.to(at::kDouble); }
at::Tensor CopyOf(const cpu::Ops::Tensor& x, int width) {
  return at::from_blob(x.values.data, {x.rows, width}, {x.values.stride, 1}).to(at::kDouble);
}

template <typename Ops>
struct Tracing {
  static constexpr Steps kSteps = Ops::kSteps;

  const auto& layer(int index) const { return ops.layer(index); }
  auto Normalize(const auto&... all) const { return Note("Normalize", ops.Normalize(all...)); }
  auto Attention(const auto&... all) const {
    return Note("Attention", ops.Attention(all...), config.query_width());
  }
  auto HeadTokens(const auto& x) const { return Note("HeadTokens", ops.HeadTokens(x)); }
  auto AddLinear(const auto&... all) const { return Note("AddLinear", ops.AddLinear(all...)); }
  auto AddConvolution(const auto& x) const { return Note("AddConvolution", ops.AddConvolution(x)); }
  auto Expand(const auto&... all) const {
    return Note("Expand", ops.Expand(all...), config.intermediate);
  }

  auto Note(const char* name, auto result, int width = 0) const {
    trace.emplace_back(name, CopyOf(result, width > 0 ? width : config.hidden));
    return result;
  }

  const Config& config;
  const Ops& ops;
  Trace& trace;
};

struct Subject {
  const Config& config;
  Weights weights;
  schedule::Batch batch;

  template <typename Ops>
  Trace Run(const Ops& ops, const auto& embeddings) const {
    Trace trace;
    RunLayers(config, Tracing<Ops>{config, ops, trace}, embeddings);
    return trace;
  }
  Trace Run(const std::unique_ptr<TorchOps>& ops) const { return Run(*ops, ops->embeddings()); }
};

Trace RunPacked(const Subject& subject, const PackedPass::Options& options) {
  const testing::CpuFlash flash;
  const PackedPass pass(subject.config, subject.weights, options);
  const RowBounds bounds = pass.BoundsFor(subject.batch);
  return subject.Run(
      pass.MakeOps(Upload(subject.config, subject.batch, c10::kCPU, bounds.bins), bounds));
}

Trace RunBinned(const Subject& subject) { return RunPacked(subject, {}); }
Trace RunFlash(const Subject& subject) { return RunPacked(subject, {.flash_attention = true}); }

Trace RunFused(const Subject& subject) {
  const testing::HostKernels kernels;
  return RunPacked(subject, {.kernels = &kernels});
}

Trace RunMasked(const Subject& subject) {
  const auto& [config, weights, batch] = subject;
  const DeviceBatch lists = Upload(config, batch, c10::kCPU);
  const MaskedTokens tokens{LookUpWords(weights, lists.ids), at::ones(lists.ids.sizes()),
                            lists.tokens};
  return subject.Run(MakeMaskedOps(config, weights, batch, lists, tokens));
}

Trace RunTraining(const Subject& subject) {
  return subject.Run(
      MakeTrainingOps(subject.config, subject.weights, subject.batch, c10::kCPU, {}));
}

Trace RunCpuKernels(const Subject& subject) {
  const auto& [config, weights, batch] = subject;
  cpu::Encoder encoder{.kernels = cpu::BestKernels(), .config = config};
  for (const LayerWeights& layer : weights.layers) {
    encoder.layers.push_back(
        PackLayer(*encoder.kernels, config, layer, DistanceTable(config, weights)));
  }
  const DeviceBatch lists = Upload(config, batch, c10::kCPU);
  const at::Tensor distinct = Embed(config, weights, LookUpWords(weights, lists.ids), lists);
  const BatchTables tables(config, batch);
  cpu::Ops::Workspace workspace;
  const cpu::Ops ops(encoder, batch, distinct.const_data_ptr<float>(), tables.tables(), 1,
                     workspace);
  return subject.Run(ops, ops.Embeddings());
}

struct BackendRow {
  const char* name;
  Steps steps;
  Trace (*run)(const Subject&);
  c10::ScalarType type = at::kFloat;
  double tolerance = 2e-5;
};

void PrintTo(const BackendRow& backend, std::ostream* out) { *out << backend.name; }

constexpr BackendRow kBackends[] = {{"Binned", TorchOps::kSteps, RunBinned},
                                    {"BinnedFloat16", TorchOps::kSteps, RunBinned, at::kHalf, 0.02},
                                    {"Flash", kFlashSteps, RunFlash},
                                    {"Fused", FusedOps::kSteps, RunFused, at::kHalf, 0.02},
                                    {"Masked", TorchOps::kSteps, RunMasked},
                                    {"Training", TorchOps::kSteps, RunTraining},
                                    {"CpuKernels", cpu::Ops::kSteps, RunCpuKernels}};

// Rows with gaps in their positions, whose heads read a first, a last and a middle token. For a
// decoder, the last row ends in two branches.
schedule::Batch GappedRows(const Config& config) {
  schedule::Batch batch{.head_offsets = {0, 2, 4}};
  for (const std::vector<int>& row : {std::vector{0}, {0, 1, 30}, {0, 2, 3, 4, 5, 9, 10, 26, 70}}) {
    for (const int position : row) {
      batch.tokens.push_back(static_cast<int>(batch.ids.size()));
      batch.ids.push_back(7 * batch.tokens.back() + schedule::Batch::kZeroVector);
      batch.type_ids.push_back(0);
      batch.positions.push_back(position);
    }
    batch.row_starts.push_back(static_cast<int>(batch.tokens.size()));
  }
  if (config.causal) {
    std::ranges::copy(std::array{1, 1, 2, 2}, batch.type_ids.end() - 4);
    std::ranges::copy(std::array{6, 7, 6, 7}, batch.positions.end() - 4);
  }
  return batch;
}

class OpsTest : public ::testing::TestWithParam<BackendRow> {};
INSTANTIATE_TEST_SUITE_P(Each, OpsTest, ::testing::ValuesIn(kBackends),
                         ::testing::PrintToStringParamName());

TEST_P(OpsTest, EveryOperationEqualsTheReferenceInEveryModelThatItTakes) {
  const BackendRow& backend = GetParam();
  if (backend.run == RunCpuKernels && cpu::BestKernels() == nullptr) {
    GTEST_SKIP() << "Pith has no kernels for this processor.";
  }
  int models = 0;
  for (const testing::ModelVariant& variant : testing::ModelVariants()) {
    const testing::RandomModel model(variant, {.hidden = 32, .layers = 3, .heads = 2});
    if (!backend.steps.Includes(model.config().steps())) continue;
    ++models;
    const Subject subject{
        model.config(), LoadWeights(model.config(), model.file(), c10::kCPU, backend.type).value(),
        GappedRows(model.config())};
    const testing::ReferenceOps reference(subject.config, subject.weights, subject.batch);
    const Trace expected = subject.Run(reference, reference.embeddings());
    const Trace actual = backend.run(subject);
    ASSERT_EQ(actual.size(), expected.size());
    for (std::size_t step = 0; step < expected.size(); ++step) {
      const auto& [name, wanted] = expected[step];
      ASSERT_EQ(actual[step].second.sizes(), wanted.sizes()) << variant.name << ", " << name;
      ASSERT_LE((actual[step].second - wanted).abs().max().item<double>(), backend.tolerance)
          << variant.name << ", operation " << step << ": " << name;
    }
  }
  EXPECT_GE(models, 6);
}

}  // namespace
}  // namespace pith::model
