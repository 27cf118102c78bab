#pragma once

#include <cstdint>
#include <string>

#include <absl/status/statusor.h>

#include "core/checkpoint/weights_file.h"

namespace pith::checkpoint {

struct SafetensorsHeader {
  // Offsets count from the start of the data, which the tensors cover without gap or overlap.
  TensorMap tensors;
  std::uint64_t data_bytes = 0;  // Below 2^63.
};

// Parses and checks the JSON of a safetensors file, with a fixed amount of stack and memory in
// proportion to `json`. An error is a Fault().
absl::StatusOr<SafetensorsHeader> ParseSafetensorsHeader(std::string json);

}  // namespace pith::checkpoint
