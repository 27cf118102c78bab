#include "core/model/packed_backend.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include <c10/core/InferenceMode.h>

#include "core/base/log.h"
#include "core/model/attention.h"
#include "core/model/device_batch.h"
#include "core/model/layers.h"
#include "core/model/torch_support.h"

namespace pith::model {
namespace {

using explain::Logits;
using schedule::Batch;

class PackedBackend final : public schedule::Backend {
 public:
  PackedBackend(Config config, Weights weights, Device device, bool flash_attention)
      : config_(std::move(config)),
        weights_(std::move(weights)),
        device_(device),
        flash_attention_(flash_attention) {}

  absl::StatusOr<Logits> Forward(const Batch& batch) const override {
    PITH_RETURN_IF_ERROR(CheckIndexes(config_, batch));
    return CatchTorchErrors([&]() -> absl::StatusOr<Logits> {
      BindThread(device_);
      const c10::InferenceMode inference;
      return Download(Run(batch, Upload(batch, device_)), device_);
    });
  }

 private:
  at::Tensor Run(const Batch& batch, const DeviceBatch& lists) const {
    const std::int64_t hidden = config_.hidden;
    const at::Tensor distinct =
        Embed(config_, weights_, lists.ids, lists.type_ids, lists.positions);
    const at::Tensor first_tokens = lists.row_starts.slice(0, 0, batch.rows());
    at::Tensor x = distinct.index_select(0, lists.tokens);

    for (const LayerWeights& layer : weights_.layers) {
      const bool is_first = &layer == &weights_.layers.front();
      const bool is_last = &layer == &weights_.layers.back();
      // Columns [from, to) of the stacked projections, for every token.
      const auto project = [&](std::int64_t from, std::int64_t to) {
        const Affine part{layer.qkv.weight.slice(0, from, to), layer.qkv.bias.slice(0, from, to)};
        return is_first ? Linear(distinct, part).index_select(0, lists.tokens) : Linear(x, part);
      };
      at::Tensor query;
      at::Tensor key_and_value;
      if (is_last) {
        key_and_value = project(hidden, 3 * hidden);
        x = x.index_select(0, first_tokens);
        query =
            Linear(x, {layer.qkv.weight.slice(0, 0, hidden), layer.qkv.bias.slice(0, 0, hidden)});
      } else {
        const at::Tensor qkv = project(0, 3 * hidden);
        query = qkv.slice(1, 0, hidden);
        key_and_value = qkv.slice(1, hidden);
      }
      const AttentionInput input{.query = ByHead(query),
                                 .key = ByHead(key_and_value.slice(1, 0, hidden)),
                                 .value = ByHead(key_and_value.slice(1, hidden))};
      const at::Tensor attended = flash_attention_ ? FlashAttention(input, batch, lists.row_starts)
                                                   : GroupedAttention(input, batch);
      x = FinishLayer(config_, layer, x, attended.flatten(1));
    }
    return Classify(config_, weights_, x);
  }

  at::Tensor ByHead(const at::Tensor& x) const { return x.unflatten(1, {config_.heads, -1}); }

  const Config config_;
  const Weights weights_;
  const Device device_;
  const bool flash_attention_;
};

// Rows of several lengths over arbitrary tokens.
Batch TrialBatch(const Config& config) {
  Batch batch;
  const int longest = std::min(config.max_tokens(), 40);
  for (int position = 0; position < longest; ++position) {
    batch.ids.push_back((1000 + 37 * position) % config.vocabulary);
    batch.type_ids.push_back(0);
    batch.positions.push_back(position);
  }
  for (const int length : {2, 3, 3, longest}) {
    batch.tokens.insert(batch.tokens.end(), batch.positions.begin(),
                        batch.positions.begin() + length);
    batch.row_starts.push_back(static_cast<int>(batch.tokens.size()));
  }
  return batch;
}

absl::Status CheckAgreement(const absl::StatusOr<Logits>& actual, const Logits& expected) {
  PITH_RETURN_IF_ERROR(actual.status());
  // Wide enough for float16's rounding through a deep model, and far below a wrong kernel's error.
  const auto close = [](float a, float b) { return std::abs(a - b) <= 0.05 * (1 + std::abs(b)); };
  return std::ranges::equal(actual->values, expected.values, close)
             ? absl::OkStatus()
             : absl::InternalError("Its results differ from those of grouped attention.");
}

}  // namespace

absl::StatusOr<LoadedBackend> LoadPackedBackend(const Config& config,
                                                const checkpoint::SafetensorsFile& file,
                                                const BackendOptions& options) {
  const bool float16 = options.device.gpu && options.float16;
  PITH_ASSIGN_OR_RETURN(Weights weights, CatchTorchErrors([&] {
                          return LoadWeights(config, file, TorchDevice(options.device),
                                             float16 ? at::kHalf : at::kFloat);
                        }));
  LoadedBackend loaded{
      .backend = std::make_shared<PackedBackend>(config, weights, options.device, false),
      .labels = static_cast<int>(weights.classifier.bias.numel()),
      .precision = float16 ? "float16" : "float32"};
  for (const Parameter& parameter : ListParameters(config, loaded.labels, weights)) {
    loaded.parameters += parameter.tensor->numel();
  }

  const Batch trial = TrialBatch(config);
  PITH_ASSIGN_OR_RETURN(const Logits expected, loaded.backend->Forward(trial));
  if (float16 && options.flash_attention) {
    auto flash = std::make_shared<PackedBackend>(config, weights, options.device, true);
    if (const absl::Status status = CheckAgreement(flash->Forward(trial), expected); status.ok()) {
      loaded.backend = std::move(flash);
      loaded.flash_attention = true;
    } else {
      Log(Severity::kWarning,
          Cat("Flash attention is off, so this model runs slower. ", status.message()));
    }
  }
  return loaded;
}

}  // namespace pith::model
