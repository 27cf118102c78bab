#include "core/model/serve/room.h"

#include <algorithm>

#include "core/base/error.h"

namespace pith::model {

absl::Status CheckRoomForModel(const Config& config, const BackendOptions& options) {
  if (options.device.gpu) return absl::OkStatus();
  constexpr double kDraftBytesPerWeight = 1.06;
  const double hidden = config.hidden;
  const double layer = hidden * (2.0 * config.query_width() + 2.0 * config.key_width() +
                                 (config.gated ? 3.0 : 2.0) * config.intermediate);
  const double words = static_cast<double>(config.vocabulary) * config.embedding;
  const double tables = config.is_language_model() && !config.tied_words ? 2 : 1;
  const double draft = options.cpu_kernels && options.drafts ? kDraftBytesPerWeight : 0;
  // The largest part is held twice while it is converted or packed.
  const double needed = sizeof(float) * (tables * words + std::max(words, layer)) +
                        (sizeof(float) + draft) * layer * config.layers;
  const auto available = static_cast<double>(AvailableHostBytes());
  if (needed <= available) return absl::OkStatus();
  return Error(absl::StatusCode::kResourceExhausted, "OUT_OF_MEMORY",
               Cat("The model needs about ", FormatBytes(needed),
                   " of memory on the CPU, where it runs in float32, but ", FormatBytes(available),
                   " is free. Use a smaller model or a GPU, or unload another."));
}

}  // namespace pith::model
