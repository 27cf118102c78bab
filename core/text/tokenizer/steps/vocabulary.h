#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include "core/base/strings.h"

namespace pith::text {

// Far above any real vocabulary, and low enough that sums of ids cannot overflow.
inline constexpr std::int32_t kMaxTokenId = (1 << 24) - 1;

// Ids by piece. Pieces are valid UTF-8 and ids are in [0, kMaxTokenId].
using Vocabulary = absl::flat_hash_map<std::string, std::int32_t>;

inline std::optional<std::int32_t> FindId(const Vocabulary& vocabulary, std::string_view piece) {
  const auto entry = vocabulary.find(AbslView(piece));
  return entry == vocabulary.end() ? std::nullopt : std::optional(entry->second);
}

// The error's message is a cause for MalformedFile(), here and below.
inline absl::Status MissingToken(std::string_view piece) {
  return absl::DataLossError(Cat("the vocabulary lacks the token ", Quote(piece), "."));
}

inline absl::StatusOr<std::int32_t> RequireId(const Vocabulary& vocabulary,
                                              std::string_view piece) {
  if (const std::optional<std::int32_t> id = FindId(vocabulary, piece)) return *id;
  return MissingToken(piece);
}

}  // namespace pith::text
