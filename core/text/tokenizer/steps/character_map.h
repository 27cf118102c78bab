#pragma once

#include <string_view>

#include <absl/status/statusor.h>

#include "core/text/tokenizer/steps/normalizer.h"

namespace pith::text {

// SentencePiece's compiled rules, which tokenizer.json calls Precompiled. `bytes` holds the size of
// a double-array trie, the trie, and the replacements that it points to.
// An error's message is a cause for MalformedFile().
absl::StatusOr<Bounded<Normalizer>> CharacterMapNormalizer(std::string_view bytes);

}  // namespace pith::text
