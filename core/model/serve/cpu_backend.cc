#include "core/model/serve/cpu_backend.h"

#include <algorithm>
#include <utility>
#include <vector>

#include <ATen/Parallel.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <c10/core/InferenceMode.h>

#include "core/model/cpu/encoder.h"
#include "core/model/device/torch_support.h"
#include "core/model/passes/device_batch.h"
#include "core/model/passes/layers.h"
#include "core/model/passes/positions.h"

namespace pith::model {
namespace {

std::span<const float> FloatsOf(const at::Tensor& tensor) {
  return {tensor.const_data_ptr<float>(), static_cast<std::size_t>(tensor.numel())};
}

// The kernels always add one.
std::vector<float> BiasOrZeros(const Affine& affine) {
  if (!affine.bias.defined()) return std::vector<float>(affine.weight.size(0));
  const std::span<const float> bias = FloatsOf(affine.bias);
  return {bias.begin(), bias.end()};
}

cpu::NormWeights CopyNorm(const Affine& norm) {
  if (!norm.weight.defined()) return {};
  const std::span<const float> weight = FloatsOf(norm.weight);
  return {{weight.begin(), weight.end()}, BiasOrZeros(norm)};
}

cpu::Layer PackLayer(const cpu::Kernels& kernels, const Config& config, const LayerWeights& layer,
                     const at::Tensor& distance_table) {
  const std::int64_t hidden = config.hidden;
  const std::int64_t wide = config.intermediate;
  const auto pack = [&](const Affine& affine) {
    return cpu::PackedLinear(kernels, FloatsOf(affine.weight), BiasOrZeros(affine));
  };
  const auto pack_distances = [&](const at::Tensor& vectors) {
    return vectors.defined() ? cpu::PackedDistances(kernels, config, FloatsOf(vectors))
                             : cpu::PackedDistances();
  };
  const DistanceVectors distances = ProjectDistances(config, layer, distance_table);
  cpu::Layer packed{.query = pack(SomeOutputs(layer.qkv, 0, hidden)),
                    .key_and_value = pack(SomeOutputs(layer.qkv, hidden, 3 * hidden)),
                    .attention_out = pack(layer.attention_out),
                    .attention_norm = CopyNorm(layer.attention_norm),
                    .up = pack(SomeOutputs(layer.up, 0, wide)),
                    .down = pack(layer.down),
                    .output_norm = CopyNorm(layer.output_norm),
                    .distance_keys = pack_distances(distances.keys),
                    .distance_queries = pack_distances(distances.queries)};
  if (config.gated) packed.gate = pack(SomeOutputs(layer.up, wide, 2 * wide));
  return packed;
}

// Owns what one batch's cpu::PositionTables point to.
class BatchTables {
 public:
  BatchTables(const Config& config, const schedule::Batch& batch, const at::Tensor& positions) {
    if (config.rotates()) {
      const auto turns = [&](bool local) {
        const at::Tensor angles = positions.unsqueeze(1).mul(RotaryFrequencies(config, local));
        return Hold<float>(at::cat({angles.cos(), angles.sin()}, 1));
      };
      tables_.global_turns = turns(false);
      tables_.local_turns = turns(true);
    }
    if (config.scores_distances()) {
      const int farthest = std::ranges::max(batch.positions);
      tables_.buckets = Hold<std::int64_t>(DistanceBuckets(config, farthest)) + farthest;
    }
  }

  const cpu::PositionTables& tables() const { return tables_; }

 private:
  template <typename T>
  const T* Hold(const at::Tensor& tensor) {
    return held_.emplace_back(tensor).const_data_ptr<T>();
  }

  std::vector<at::Tensor> held_;
  cpu::PositionTables tables_;
};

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
      const at::Tensor distinct =
          Embed(config, weights_, lists.ids, lists.type_ids, lists.positions);
      const BatchTables tables(config, batch, lists.positions);
      const at::Tensor output =
          at::empty({config.reads_mean() ? batch.row_starts.back() : batch.rows(), config.hidden});
      encoder_.Run(batch, distinct.const_data_ptr<float>(), output.data_ptr<float>(),
                   at::get_num_threads(), tables.tables());
      return Download(Classify(config, weights_, Pool(config, weights_, output, lists.row_starts)));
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
