#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <absl/status/statusor.h>

#include "core/checkpoint/adapter.h"
#include "core/checkpoint/weights_file.h"
#include "core/checkpoint/weights_form.h"

namespace pith::checkpoint {

// The tensors of a model's folder, in whichever form it holds them. Its const methods are
// thread-safe.
class StoredWeights {
 public:
  // `path` is a file of that form, under any name.
  static absl::StatusOr<std::unique_ptr<StoredWeights>> Open(const std::filesystem::path& path,
                                                             const WeightsForm& form);

  // Takes in the adapter in `folder`, once. The tensors that it saved whole join tensors(), in
  // place of the base's. Whoever reads a tensor must add the adapter's update to it.
  absl::Status AddAdapter(const std::filesystem::path& folder);

  // Null if there is none. Read() and PathOf() take its tensors too.
  const Adapter* adapter() const { return adapter_ ? &*adapter_ : nullptr; }
  const WeightsForm& form() const { return form_; }
  // The one file, or the index of the shards.
  const std::filesystem::path& path() const { return path_; }
  // The file that holds one of tensors().
  const std::filesystem::path& PathOf(const TensorInfo& tensor) const {
    return shards_.at(tensor.shard)->path();
  }
  std::size_t shard_count() const { return shards_.size() - (adapter_ ? 1 : 0); }
  const TensorMap& tensors() const { return tensors_; }

  // Copies a tensor's row-major, little-endian data into `out`, which has `tensor.bytes` bytes.
  absl::Status Read(const TensorInfo& tensor, std::span<std::byte> out) const {
    return shards_.at(tensor.shard)->Read(tensor, out);
  }

 private:
  StoredWeights() = default;

  absl::Status AddShard(const std::filesystem::path& path);
  absl::Status AddIndexedShards();

  WeightsForm form_;
  std::filesystem::path path_;
  std::vector<std::unique_ptr<WeightsFile>> shards_;
  TensorMap tensors_;
  std::optional<Adapter> adapter_;  // Its file is the last of `shards_`.
};

// Leaves any adapter out. Errors name the file at fault and the cause.
absl::StatusOr<std::unique_ptr<StoredWeights>> OpenWeights(const std::filesystem::path& folder);

}  // namespace pith::checkpoint
