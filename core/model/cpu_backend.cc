#include "core/model/cpu_backend.h"

#include <utility>

#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>
#include <c10/core/InferenceMode.h>

#include "core/model/cpu/encoder.h"
#include "core/model/device_batch.h"
#include "core/model/layers.h"
#include "core/model/torch_support.h"

namespace pith::model {
namespace {

std::span<const float> FloatsOf(const at::Tensor& tensor) {
  return {tensor.const_data_ptr<float>(), static_cast<std::size_t>(tensor.numel())};
}

cpu::NormWeights CopyNorm(const Affine& norm) {
  const std::span<const float> weight = FloatsOf(norm.weight);
  const std::span<const float> bias = FloatsOf(norm.bias);
  return {{weight.begin(), weight.end()}, {bias.begin(), bias.end()}};
}

class KernelBackend final : public schedule::Backend {
 public:
  KernelBackend(const Config& config, Weights weights, const cpu::Kernels& kernels)
      : encoder_{.kernels = &kernels, .config = config}, weights_(std::move(weights)) {
    const auto pack = [&](const Affine& affine, std::int64_t from = 0,
                          std::optional<std::int64_t> to = std::nullopt) {
      return cpu::PackedLinear(kernels, FloatsOf(affine.weight.slice(0, from, to)),
                               FloatsOf(affine.bias.slice(0, from, to)));
    };
    for (LayerWeights& layer : weights_.layers) {
      encoder_.layers.push_back({.query = pack(layer.qkv, 0, config.hidden),
                                 .key_and_value = pack(layer.qkv, config.hidden),
                                 .attention_out = pack(layer.attention_out),
                                 .attention_norm = CopyNorm(layer.attention_norm),
                                 .up = pack(layer.up),
                                 .down = pack(layer.down),
                                 .output_norm = CopyNorm(layer.output_norm)});
      for (Affine* packed : {&layer.qkv, &layer.attention_out, &layer.up, &layer.down}) {
        packed->weight.reset();
      }
    }
  }

  absl::StatusOr<explain::Logits> Forward(const schedule::Batch& batch) const override {
    const Config& config = encoder_.config;
    PITH_RETURN_IF_ERROR(CheckIndexes(config, batch));
    return CatchTorchErrors([&]() -> absl::StatusOr<explain::Logits> {
      const Device host;
      BindThread(host);
      const c10::InferenceMode inference;
      const DeviceBatch lists = Upload(batch, host);
      const at::Tensor distinct =
          Embed(config, weights_, lists.ids, lists.type_ids, lists.positions);
      const at::Tensor first = at::empty({batch.rows(), config.hidden});
      encoder_.Run(batch, distinct.const_data_ptr<float>(), first.data_ptr<float>(),
                   at::get_num_threads());
      return Download(Classify(config, weights_, first), host);
    });
  }

  Weights Unpack() const {
    const std::int64_t hidden = encoder_.config.hidden;
    const auto matrix = [](Affine& affine, std::int64_t inputs) {
      affine.weight = at::empty({affine.bias.numel(), inputs});
      return affine.weight.data_ptr<float>();
    };
    Weights weights = weights_;
    for (std::size_t i = 0; i < weights.layers.size(); ++i) {
      const cpu::Layer& packed = encoder_.layers[i];
      LayerWeights& layer = weights.layers[i];
      float* const qkv = matrix(layer.qkv, hidden);
      packed.query.Unpack(qkv);
      packed.key_and_value.Unpack(qkv + hidden * hidden);
      packed.attention_out.Unpack(matrix(layer.attention_out, hidden));
      packed.up.Unpack(matrix(layer.up, hidden));
      packed.down.Unpack(matrix(layer.down, encoder_.config.intermediate));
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
