#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "core/checkpoint/safetensors.h"

namespace pith::checkpoint {

struct SafetensorsHeader {
  // Offsets count from the start of the data, which the tensors cover without gap or overlap.
  std::map<std::string, TensorInfo, std::less<>> tensors;
  std::uint64_t data_bytes = 0;  // Below 2^63.
};

// Parses and checks the JSON of a safetensors file, with a fixed amount of stack and memory in
// proportion to `json`. An error's message is a clause about the file, such as "it lacks a dtype".
absl::StatusOr<SafetensorsHeader> ParseSafetensorsHeader(std::string_view json);

}  // namespace pith::checkpoint
