#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "core/base/error.h"
#include "core/checkpoint/stored_weights.h"
#include "tests/fuzz/fuzz.h"

namespace pith::fuzz {

// Either the weights in Folder() are refused with an error that names a file there, or every tensor
// can be read, and together they take at most `max_bytes`.
inline void CheckWeights(std::uint64_t max_bytes) {
  const auto weights = checkpoint::OpenWeights(Folder().path());
  if (!weights.ok()) {
    const std::string message(weights.status().message());
    PITH_FUZZ_CHECK(!ReasonOf(weights.status()).empty());
    PITH_FUZZ_CHECK(message.find(Folder().path().string().substr(0, 150)) != std::string::npos);
    PITH_FUZZ_CHECK(Printable(message, 10'000) == message);
    return;
  }
  for (const auto& [name, tensor] : (*weights)->tensors()) {
    PITH_FUZZ_CHECK(tensor.bytes <= max_bytes);
    max_bytes -= tensor.bytes;
    if (tensor.dtype == "F32") {
      std::uint64_t bytes = 4;
      for (const std::int64_t size : tensor.shape) bytes *= size;
      PITH_FUZZ_CHECK(bytes == tensor.bytes);
    }
    std::vector<std::byte> data(tensor.bytes);
    PITH_FUZZ_CHECK((*weights)->Read(tensor, data).ok());
  }
}

}  // namespace pith::fuzz
