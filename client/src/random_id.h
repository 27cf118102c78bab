#pragma once

#include <random>
#include <string>

#include <absl/strings/str_cat.h>

namespace pith::client_internal {

// 128 random bits, in hexadecimal.
inline std::string RandomId() {
  std::random_device random;
  std::string id;
  for (int i = 0; i < 4; ++i) absl::StrAppend(&id, absl::Hex(random(), absl::kZeroPad8));
  return id;
}

}  // namespace pith::client_internal
