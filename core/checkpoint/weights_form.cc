#include "core/checkpoint/weights_form.h"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "core/base/json.h"

namespace pith::checkpoint {
namespace {

constexpr std::size_t kMaxIndexBytes = 5'000'000;
constexpr std::size_t kMaxShards = 256;  // Each is held open.
constexpr std::size_t kMaxShardNameBytes = 200;

bool IsShardName(std::string_view name, std::string_view extension) {
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '_';
  };
  return name.ends_with(extension) && name.size() <= kMaxShardNameBytes && name.front() != '.' &&
         std::ranges::all_of(name, is_plain);
}

}  // namespace

absl::StatusOr<ShardIndex> ReadShardIndex(const std::filesystem::path& path,
                                          const WeightsForm& form) {
  PITH_ASSIGN_OR_RETURN(const nlohmann::json json, ReadJsonObject(path, kMaxIndexBytes));
  const auto map = json.find("weight_map");
  if (map == json.end() || !map->is_object() || map->empty()) {
    return MalformedFile(path, "it should have a weight_map from tensors to their files.");
  }
  const std::string_view extension = form.pickled ? ".bin" : ".safetensors";
  ShardIndex index;
  for (const auto& [tensor, file] : map->get_ref<const nlohmann::json::object_t&>()) {
    if (!file.is_string()) {
      return MalformedFile(path, Cat("it names no file for tensor ", Quote(tensor), "."));
    }
    const auto& shard = file.get_ref<const std::string&>();
    if (!IsShardName(shard, extension)) {
      return MalformedFile(
          path, Cat("it names the shard ", Quote(shard), ", which should be a ", extension,
                    " file beside it, named in letters, digits, dots, hyphens and underscores."));
    }
    index.shards.insert(shard);
    index.shard_of_tensor.emplace(tensor, shard);
  }
  if (index.shards.size() > kMaxShards) {
    return MalformedFile(path, Cat("it names ", index.shards.size(),
                                   " shards, and Pith reads at most ", kMaxShards, "."));
  }
  return index;
}

}  // namespace pith::checkpoint
