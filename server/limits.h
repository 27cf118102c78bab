// Limits on one request, set well above real use. docs/api.md lists them.
#pragma once

#include <cstddef>

namespace pith::server {

inline constexpr std::size_t kMaxTextBytes = 1 << 20;
inline constexpr int kMaxBudget = 100'000;
inline constexpr int kMaxLevels = 100;
inline constexpr int kMaxClimbs = 1000;
inline constexpr int kMaxCandidates = 1000;
inline constexpr int kMaxSpans = 10'000;  // In one list.

}  // namespace pith::server
