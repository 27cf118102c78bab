// A tokenizer's output: token ids, and their offsets in the input.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace pith::text {

// UTF-8 bytes [begin, end) of segment 0 (the text) or 1 (its pair).
struct Range {
  int segment = 0;
  int begin = 0;
  int end = 0;

  friend bool operator==(const Range&, const Range&) = default;
};

struct Token {
  std::int32_t id = 0;
  std::int32_t type_id = 0;
  // The whole characters that the token came from. Unset on the special tokens around segments,
  // and on a template's.
  std::optional<Range> range;
  // Tokens of one segment with the same number are pieces of one pre-tokenised word.
  int word = 0;
  // Never masked, though it has a range: it also holds part of a template, or a head reads it. Only
  // a segment's first and last tokens can be.
  bool fixed = false;
};

// One input as a model reads it.
struct Encoding {
  std::vector<Token> tokens;
  // The length before truncation, special tokens included.
  int original_tokens = 0;
  // The part of each segment that truncation cut off.
  std::vector<Range> dropped;
  // The first marker, and the first other special token, that the text spells and that became plain
  // text where transformers would give this id.
  std::optional<std::int32_t> split_marker;
  std::optional<std::int32_t> split_special;
};

enum class Family { kWordPiece, kByteLevelBpe, kUnigram };

}  // namespace pith::text
