#include "core/model/serve/room.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/model/device/cuda.h"
#include "core/model/device/torch_support.h"

namespace pith::model {
namespace {

// A model's weights, in the parts that its shape gives.
struct WeightCounts {
  explicit WeightCounts(const Config& config)
      : layer(config.hidden * (2.0 * config.query_width() + 2.0 * config.key_width() +
                               (config.gated ? 3.0 : 2.0) * config.intermediate)),
        layers(layer * config.layers),
        table(static_cast<double>(config.vocabulary) * config.embedding) {
    const bool predicts = config.is_language_model() || config.architecture.ends_with("CausalLM");
    all = layers + (predicts && !config.tied_words ? 2 : 1) * table;
  }

  double layer;
  double layers;
  double table;  // Of words.
  double all = 0;
};

absl::Status TooLarge(double needed, std::string_view rest) {
  return Error(absl::StatusCode::kResourceExhausted, "OUT_OF_MEMORY",
               Cat("The model needs about ", FormatBytes(needed), " of memory ", rest));
}

absl::Status CheckRoomOnGpu(const WeightCounts& weights, int gpu, Precision precision) {
  const double needed = (precision == Precision::kFloat16 ? 2 : 4) * weights.all;
  return CatchTorchErrors([&]() -> absl::Status {
    const auto total = static_cast<double>(cuda::TotalBytes(gpu));
    if (needed <= total) return absl::OkStatus();
    return TooLarge(needed, Cat("on the GPU, which has ", FormatBytes(total),
                                ". Use a smaller model or a larger card."));
  });
}

}  // namespace

absl::Status CheckRoomForModel(const Config& config, const BackendOptions& options) {
  const WeightCounts weights(config);
  if (const std::optional<int> gpu = options.device.gpu) {
    return config.causal ? CheckRoomOnGpu(weights, *gpu, options.precision) : absl::OkStatus();
  }
  constexpr double kDraftBytesPerWeight = 1.06;
  const double draft = options.cpu_kernels && options.drafts ? kDraftBytesPerWeight : 0;
  // The largest part is held twice while it is converted or packed.
  const double needed = sizeof(float) * (weights.all + std::max(weights.table, weights.layer)) +
                        draft * weights.layers;
  const auto available = static_cast<double>(AvailableHostBytes());
  if (needed <= available) return absl::OkStatus();
  return TooLarge(needed, Cat("on the CPU, where it runs in float32, but ", FormatBytes(available),
                              " is free. Use a smaller model or a GPU, or unload another."));
}

}  // namespace pith::model
