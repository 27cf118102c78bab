#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include <absl/status/statusor.h>

#include "core/checkpoint/adapter_config.h"
#include "core/checkpoint/weights_file.h"

namespace pith::checkpoint {

// What LoRA adds to one tensor, before it is scaled: `up` times `down` to a matrix, and `up` alone
// to a bias.
struct LowRankUpdate {
  std::string module;
  std::optional<TensorInfo> down;  // PEFT's A.
  std::optional<TensorInfo> up;    // PEFT's B.
  bool transposed = false;         // As for a table of embeddings.
};

// A LoRA adapter. Its tensors go by the names of the model's tensors that they change. Their shapes
// are as yet unchecked.
struct Adapter {
  AdapterConfig config;
  std::filesystem::path path;  // Of its tensors.
  TensorMap replacements;      // Saved whole, such as the head's.
  std::map<std::string, LowRankUpdate> updates;
};

// Sorts `tensors`, which are those of the file `path`.
absl::StatusOr<Adapter> MakeAdapter(AdapterConfig config, const std::filesystem::path& path,
                                    const TensorMap& tensors);

}  // namespace pith::checkpoint
