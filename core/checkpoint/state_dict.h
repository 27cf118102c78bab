// The pickle in a file that torch.save() wrote: tensors, as views of storages that lie outside it.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "core/checkpoint/weights_file.h"

namespace pith::checkpoint {

// Refers to the bytes that it was read from.
struct StateDict {
  struct Storage {
    std::string_view dtype;
    std::int64_t element_bytes = 0;
    std::int64_t bytes = 0;
  };
  struct View {
    std::string_view storage;
    TensorInfo tensor;  // Lies within the storage, from whose start its offset counts.
  };

  std::map<std::string_view, Storage> storages;
  std::map<std::string_view, View> views;  // Never empty.
};

// Reads a pickled dict from the front of `bytes`, and moves `bytes` past it. Entries that are not
// tensors are left out. Errors are those of Pickle::Take().
absl::StatusOr<StateDict> TakeStateDict(std::string_view& bytes);

std::uint64_t ElementBytes(const TensorInfo& view);

// How much of its storage lies between a view's first and last byte.
std::uint64_t SpannedBytes(const TensorInfo& view);

}  // namespace pith::checkpoint
