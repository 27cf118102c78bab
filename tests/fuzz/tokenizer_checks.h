// What every tokenizer promises of its tokens and units, for any text.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "core/base/error.h"
#include "core/text/prompt.h"
#include "core/text/tokenizer/tokenizer.h"
#include "core/text/unicode/unicode.h"
#include "core/text/units.h"
#include "tests/fuzz/fuzz.h"

namespace pith::fuzz {

using Segments = std::array<std::string_view, 2>;

inline bool IsUtf8(std::string_view text) { return text::ValidUtf8Prefix(text) == text.size(); }

inline void CheckRange(const Segments& segments, const text::Range& range) {
  PITH_FUZZ_CHECK(range.segment == 0 || range.segment == 1);
  const std::string_view whole = segments[range.segment];
  PITH_FUZZ_CHECK(0 <= range.begin && range.begin <= range.end && range.end <= std::ssize(whole));
  for (const int edge : {range.begin, range.end}) {
    PITH_FUZZ_CHECK(edge == std::ssize(whole) || (whole[edge] & 0xC0) != 0x80);
  }
}

inline void CheckUnits(const Segments& segments, const text::Encoding& encoding,
                       text::Granularity granularity) {
  const auto units = text::SplitIntoUnits(segments[0], segments[1], encoding, granularity, {});
  for (std::size_t i = 0; i < units.size(); ++i) {
    const auto& [range, first_token, end_token] = units[i];
    CheckRange(segments, range);
    PITH_FUZZ_CHECK(range.begin < range.end);
    PITH_FUZZ_CHECK(0 <= first_token && first_token < end_token);
    for (int t = first_token; t < end_token; ++t) {
      const text::Token& token = encoding.tokens.at(t);
      PITH_FUZZ_CHECK(token.range && token.range->segment == range.segment);
    }
    if (i > 0 && units[i - 1].range.segment == range.segment) {
      PITH_FUZZ_CHECK(units[i - 1].range.end <= range.begin);
      PITH_FUZZ_CHECK(units[i - 1].end_token == first_token);
    }
  }
}

inline void CheckTokens(const text::Tokenizer& tokenizer, const Segments& segments,
                        const text::Encoding& encoding, int max_tokens) {
  PITH_FUZZ_CHECK(std::ssize(encoding.tokens) == std::min(max_tokens, encoding.original_tokens));
  for (const text::Token& token : encoding.tokens) {
    PITH_FUZZ_CHECK(token.id >= 0 && IsUtf8(tokenizer.Piece(token.id)));
    if (token.range) CheckRange(segments, *token.range);
  }
  for (const text::Range& range : encoding.dropped) CheckRange(segments, range);
  using enum text::Granularity;
  for (const auto granularity : {kToken, kWord, kSentence}) {
    CheckUnits(segments, encoding, granularity);
  }
}

// Returns no tokens if the input is refused for a good reason.
inline text::Encoding CheckEncoding(const text::Tokenizer& tokenizer, const Segments& segments,
                                    int max_tokens) {
  const auto encoding = tokenizer.Encode(segments[0], segments[1], max_tokens);
  PITH_FUZZ_CHECK(encoding.ok() == (IsUtf8(segments[0]) && IsUtf8(segments[1])));
  if (!encoding.ok()) return {};
  CheckTokens(tokenizer, segments, *encoding, max_tokens);
  return *encoding;
}

// The same inside the template `form`, which has the segments that it has places for.
inline text::Encoding CheckEncodingIn(const text::Tokenizer& tokenizer, std::string_view form,
                                      const Segments& segments, int max_tokens) {
  if (!IsUtf8(form) || !IsUtf8(segments[0]) || !IsUtf8(segments[1])) return {};
  const auto parts = text::ParseTemplate(form);
  if (!parts.ok()) return {};
  Segments placed;
  for (const text::Part& part : *parts) {
    if (part.segment == text::kLabelPlace) return {};
    if (part.segment) placed.at(*part.segment) = segments.at(*part.segment);
  }
  const auto encoding =
      tokenizer.EncodeIn({.first = *parts, .add_special_tokens = form.size() % 2 == 0}, placed[0],
                         placed[1], max_tokens);
  if (!encoding.ok()) {
    PITH_FUZZ_CHECK(ReasonOf(encoding.status()) == "TOKEN_LIMIT_TOO_LOW");
    return {};
  }
  CheckTokens(tokenizer, placed, *encoding, max_tokens);
  return *encoding;
}

}  // namespace pith::fuzz
