#include "core/model/serve/cpu_backend.h"

#include <utility>
#include <vector>

#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>
#include <c10/core/InferenceMode.h>

#include "core/model/device/torch_support.h"
#include "core/model/passes/device_batch.h"
#include "core/model/passes/modules.h"
#include "core/model/passes/positions.h"
#include "core/model/serve/cpu_packing.h"

namespace pith::model {
namespace {

class KernelBackend final : public schedule::Backend {
 public:
  KernelBackend(const Config& config, Weights weights, const cpu::Kernels& kernels)
      : encoder_{.kernels = &kernels, .config = config}, weights_(std::move(weights)) {
    const at::Tensor distance_table = DistanceTable(config, weights_);
    for (LayerWeights& layer : weights_.layers) {
      encoder_.layers.push_back(PackLayer(kernels, config, layer, distance_table));
      for (Affine* packed : {&layer.qkv, &layer.attention_out, &layer.up, &layer.down}) {
        packed->weight.reset();
      }
    }
  }

  absl::StatusOr<explain::Logits> Forward(const schedule::Batch& batch) const override {
    const Config& config = encoder_.config;
    PITH_RETURN_IF_ERROR(CheckIndexes(config, batch));
    return CatchTorchErrors([&]() -> absl::StatusOr<explain::Logits> {
      BindThread({});
      const c10::InferenceMode inference;
      const DeviceBatch lists = Upload(config, batch, c10::kCPU);
      const at::Tensor distinct = Embed(config, weights_, LookUpWords(weights_, lists.ids), lists);
      const BatchTables tables(config, batch);
      const at::Tensor output =
          at::empty({config.reads_mean() ? batch.row_starts.back() : batch.rows(), config.hidden});
      encoder_.Run(batch, distinct.const_data_ptr<float>(), output.data_ptr<float>(),
                   at::get_num_threads(), tables.tables());
      return Download(Classify(config, weights_, output, lists));
    });
  }

  Weights Unpack() const {
    const std::int64_t hidden = encoder_.config.hidden;
    const std::int64_t wide = encoder_.config.intermediate;
    const auto matrix = [](Affine& affine, std::int64_t outputs, std::int64_t inputs) {
      affine.weight = at::empty({outputs, inputs});
      return affine.weight.data_ptr<float>();
    };
    Weights weights = weights_;
    for (std::size_t i = 0; i < weights.layers.size(); ++i) {
      const cpu::Layer& packed = encoder_.layers[i];
      LayerWeights& layer = weights.layers[i];
      float* const qkv = matrix(layer.qkv, 3 * hidden, hidden);
      packed.query.Unpack(qkv);
      packed.key_and_value.Unpack(qkv + hidden * hidden);
      packed.attention_out.Unpack(matrix(layer.attention_out, hidden, hidden));
      float* const up = matrix(layer.up, packed.gate ? 2 * wide : wide, hidden);
      packed.up.Unpack(up);
      if (packed.gate) packed.gate->Unpack(up + wide * hidden);
      packed.down.Unpack(matrix(layer.down, hidden, wide));
    }
    return weights;
  }

 private:
  cpu::Encoder encoder_;
  Weights weights_;  // Without the matrices that encoder_ holds.
};

}  // namespace

CpuBackend MakeCpuBackend(const Config& config, Weights weights, const cpu::Kernels& kernels) {
  auto backend = std::make_shared<const KernelBackend>(config, std::move(weights), kernels);
  return {backend, [backend] { return backend->Unpack(); }};
}

}  // namespace pith::model
