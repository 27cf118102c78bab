#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "core/text/tokenizer/steps/subword_model.h"
#include "core/text/tokenizer/steps/vocabulary.h"

namespace pith::text {

// Two neighbouring pieces, and the piece that they become.
struct Merge {
  std::int32_t left = 0;
  std::int32_t right = 0;
  std::int32_t result = 0;
};

// An error's message is a cause for MalformedFile(), here and below.
absl::StatusOr<Merge> FindMerge(const Vocabulary& vocabulary, std::string_view left,
                                std::string_view right);
// The same for two pieces written with a space between them.
absl::StatusOr<Merge> ParseMerge(const Vocabulary& vocabulary, std::string_view pieces);

struct BpeOptions {
  // An earlier merge is applied first.
  std::vector<Merge> merges;
  // Stands for a character that the vocabulary lacks. If unset, such a character is left out.
  std::optional<std::string> unknown_token;
  // One unknown token stands for a whole run of such characters.
  bool fuse_unknown = false;
  // Such a character is first spelled as pieces like "<0xE2>", if the vocabulary has them.
  bool byte_fallback = false;
  // A word that is in the vocabulary is one piece, whatever the merges would make of it.
  bool ignore_merges = false;
};

// Byte-pair encoding. No word is cut into a piece whose id is `reserved`.
absl::StatusOr<std::unique_ptr<const SubwordModel>> MakeSubwordModel(
    const BpeOptions& options, const Vocabulary& vocabulary,
    std::span<const std::int32_t> reserved);

}  // namespace pith::text
