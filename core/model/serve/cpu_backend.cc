#include "core/model/serve/cpu_backend.h"

#include <utility>
#include <vector>

#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>
#include <c10/core/InferenceMode.h>

#include "core/model/cpu/int8/draft.h"
#include "core/model/device/torch_support.h"
#include "core/model/passes/device_batch.h"
#include "core/model/passes/modules.h"
#include "core/model/passes/positions.h"
#include "core/model/serve/cpu_packing.h"

namespace pith::model {
namespace {

CpuModel Pack(const Config& config, Weights weights, const cpu::Kernels& kernels) {
  cpu::Encoder encoder{.kernels = &kernels, .config = config};
  const at::Tensor distance_table = DistanceTable(config, weights);
  for (LayerWeights& layer : weights.layers) {
    encoder.layers.push_back(PackLayer(kernels, config, layer, distance_table));
    for (Affine* packed : {&layer.qkv, &layer.attention_out, &layer.up, &layer.down}) {
      packed->weight.reset();
    }
  }
  return {std::move(encoder), std::move(weights)};
}

class KernelBackend final : public schedule::Backend {
 public:
  explicit KernelBackend(std::shared_ptr<const CpuModel> model) : model_(std::move(model)) {}

  absl::StatusOr<explain::Logits> Forward(const schedule::Batch& batch) const override {
    const Config& config = model_->encoder.config;
    PITH_RETURN_IF_ERROR(CheckIndexes(config, batch));
    return CatchTorchErrors([&]() -> absl::StatusOr<explain::Logits> {
      BindThread({});
      const c10::InferenceMode inference;
      const DeviceBatch lists = Upload(config, batch, c10::kCPU);
      const at::Tensor distinct =
          Embed(config, model_->weights, LookUpWords(model_->weights, lists.ids), lists);
      AllocatePrefixes(config, lists, at::kFloat);
      const BatchTables tables(config, batch);
      const at::Tensor output = at::empty(
          {config.outputs_every_token() ? batch.row_starts.back() : batch.rows(), config.hidden});
      model_->encoder.Run(batch, distinct.const_data_ptr<float>(), output.data_ptr<float>(),
                          at::get_num_threads(), tables.tables());
      return Download(Classify(config, model_->weights, output, lists));
    });
  }

  Weights Unpack() const {
    const std::int64_t hidden = model_->encoder.config.hidden;
    const std::int64_t queries = model_->encoder.config.query_width();
    const std::int64_t keys = model_->encoder.config.key_width();
    const std::int64_t wide = model_->encoder.config.intermediate;
    const auto matrix = [](Affine& affine, std::int64_t outputs, std::int64_t inputs) {
      affine.weight = at::empty({outputs, inputs});
      return affine.weight.data_ptr<float>();
    };
    Weights weights = model_->weights;
    for (std::size_t i = 0; i < weights.layers.size(); ++i) {
      const cpu::Layer& packed = model_->encoder.layers[i];
      LayerWeights& layer = weights.layers[i];
      float* const qkv = matrix(layer.qkv, queries + 2 * keys, hidden);
      packed.query.Unpack(qkv);
      packed.key_and_value.Unpack(qkv + queries * hidden);
      packed.attention_out.Unpack(matrix(layer.attention_out, hidden, queries));
      float* const up = matrix(layer.up, packed.gate ? 2 * wide : wide, hidden);
      packed.up.Unpack(up);
      if (packed.gate) packed.gate->Unpack(up + wide * hidden);
      packed.down.Unpack(matrix(layer.down, hidden, wide));
    }
    return weights;
  }

 private:
  std::shared_ptr<const CpuModel> model_;
};

}  // namespace

CpuBackend MakeCpuBackend(const Config& config, Weights weights, const cpu::Kernels& kernels) {
  auto model = std::make_shared<const CpuModel>(Pack(config, std::move(weights), kernels));
  auto backend = std::make_shared<const KernelBackend>(model);
  return {backend, [backend] { return backend->Unpack(); }, model};
}

std::shared_ptr<const schedule::Backend> MakeDraftBackend(const CpuModel& exact,
                                                          const cpu::int8::Kernels& kernels) {
  return std::make_shared<const KernelBackend>(std::make_shared<const CpuModel>(
      CpuModel{cpu::int8::MakeDraft(exact.encoder, kernels), exact.weights}));
}

}  // namespace pith::model
