#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <absl/status/statusor.h>

#include "core/checkpoint/weights_file.h"

namespace pith::checkpoint {

// The key in the metadata of a file that Pith wrote. Its value is the CRC-32 of all the data.
inline constexpr char kChecksumKey[] = "pith_crc32";

struct SafetensorsHeader {
  // Offsets count from the start of the data, which the tensors cover without gap or overlap.
  TensorMap tensors;
  std::uint64_t data_bytes = 0;  // Below 2^63.
  std::optional<std::string> checksum;
};

// Parses and checks the JSON of a safetensors file, with a fixed amount of stack and memory in
// proportion to `json`. An error is a Fault().
absl::StatusOr<SafetensorsHeader> ParseSafetensorsHeader(std::string json);

}  // namespace pith::checkpoint
