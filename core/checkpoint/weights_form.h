// The forms in which a model's folder can hold its weights.
#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

namespace pith::checkpoint {

inline constexpr std::string_view kSafetensorsFile = "model.safetensors";

struct WeightsForm {
  std::string_view file;  // The weights, or the index of their shards.
  bool pickled = false;
  bool sharded = false;
};

inline constexpr WeightsForm kOneSafetensorsFile = {.file = kSafetensorsFile};

// The first that a folder has is used, as in transformers.
inline constexpr std::array<WeightsForm, 4> kWeightsForms = {{
    kOneSafetensorsFile,
    {.file = "model.safetensors.index.json", .sharded = true},
    {.file = "pytorch_model.bin", .pickled = true},
    {.file = "pytorch_model.bin.index.json", .pickled = true, .sharded = true},
}};

inline constexpr std::string_view kAdapterConfigFile = "adapter_config.json";

// The same for a PEFT adapter.
inline constexpr std::array<WeightsForm, 2> kAdapterForms = {{
    {.file = "adapter_model.safetensors"},
    {.file = "adapter_model.bin", .pickled = true},
}};

struct ShardIndex {
  // Plain file names with the form's extension, so safe in a path or a URL, and never the name of
  // another of the model's files. Not empty.
  std::set<std::string> shards;
  std::map<std::string, std::string> shard_of_tensor;
};

absl::StatusOr<ShardIndex> ReadShardIndex(const std::filesystem::path& path,
                                          const WeightsForm& form);

}  // namespace pith::checkpoint
