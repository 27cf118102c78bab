#pragma once

#include <cstddef>
#include <cstdint>

#include <absl/numeric/int128.h>

namespace pith::evaluate {

// A random stream that is the same on every platform. Journals and published intervals depend on
// its values, so it cannot be replaced by core/base/random.h.
class SplitMix64 {
 public:
  explicit SplitMix64(std::uint64_t seed) : state_(seed) {}

  // A stream of its own for each `name`. This one is not advanced.
  SplitMix64 Fork(std::uint64_t name) const {
    return SplitMix64(SplitMix64(SplitMix64(state_).Next() ^ name).Next());
  }

  std::uint64_t Next() {
    std::uint64_t bits = state_ += 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31);
  }

  std::size_t Below(std::size_t limit) {
    return absl::Uint128High64(absl::uint128(Next()) * limit);
  }

 private:
  std::uint64_t state_;
};

}  // namespace pith::evaluate
