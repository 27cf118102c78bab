#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <absl/numeric/int128.h>
#include <absl/strings/str_format.h>

namespace pith::evaluate {

// 128-bit FNV-1a over a list of strings. It guards against accidents, not forgery. Journals hold
// its values, so it must not change.
class Digest {
 public:
  Digest& Add(std::string_view part) {
    Mix(std::to_string(part.size()) + ":");
    Mix(part);
    return *this;
  }

  std::uint64_t Hash64() const { return absl::Uint128High64(state_) ^ absl::Uint128Low64(state_); }

  std::string Hex() const {
    return absl::StrFormat("%016x%016x", absl::Uint128High64(state_), absl::Uint128Low64(state_));
  }

 private:
  void Mix(std::string_view bytes) {
    constexpr absl::uint128 kPrime = absl::MakeUint128(0x1000000, 0x13B);
    for (const unsigned char byte : bytes) state_ = (state_ ^ byte) * kPrime;
  }

  absl::uint128 state_ = absl::MakeUint128(0x6C62272E07BB0142, 0x62B821756295C58D);
};

}  // namespace pith::evaluate
