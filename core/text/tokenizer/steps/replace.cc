#include "core/text/tokenizer/steps/replace.h"

#include <algorithm>
#include <utility>

namespace pith::text {
namespace {

bool IsBlank(char32_t code) { return code == ' '; }

// The length of the run of `kIsMember` from `at` on, or 0 if it is below `kShortest`.
template <bool (*kIsMember)(char32_t), std::size_t kShortest>
std::size_t MatchRun(CharSpan text, std::size_t at) {
  std::size_t end = at;
  while (end < text.size() && kIsMember(text[end].code)) ++end;
  return end - at < kShortest ? 0 : end - at;
}

std::size_t MatchGapOrControl(CharSpan text, std::size_t at) {
  const char32_t code = text[at].code;
  const std::size_t control = code == '\n' || code == '\r' || code == '\t' ? 1 : 0;
  return std::max(MatchRun<IsWhiteSpace, 2>(text, at), control);
}

std::size_t MatchOuterBlanks(CharSpan text, std::size_t at) {
  if (at > 0 && IsBlank(text[at - 1].code)) return 0;  // This run has been measured.
  const std::size_t length = MatchRun<IsBlank, 1>(text, at);
  return at == 0 || at + length == text.size() ? length : 0;
}

std::size_t MatchFirstMarker(CharSpan text, std::size_t at) {
  return at == 0 && text[0].code == U'▁' ? 1 : 0;
}

}  // namespace

Pattern LiteralPattern(std::string_view literal) {
  return [chars = DecodeUtf8(literal)](CharSpan text, std::size_t at) {
    const CharSpan place = text.subspan(at, std::min(chars.size(), text.size() - at));
    return std::ranges::equal(place, chars, {}, &Char::code, &Char::code) ? chars.size() : 0;
  };
}

std::optional<Pattern> KnownPattern(std::string_view expression) {
  constexpr std::pair<std::string_view, std::size_t (*)(CharSpan, std::size_t)> kKnown[] = {
      {" +", MatchRun<IsBlank, 1>},          {" {2,}", MatchRun<IsBlank, 2>},
      {R"(\s+)", MatchRun<IsWhiteSpace, 1>}, {R"(\s{2,}|[\n\r\t])", MatchGapOrControl},
      {R"(\A +| +\z)", MatchOuterBlanks},    {R"(\A▁)", MatchFirstMarker}};
  for (const auto& [known, match] : kKnown) {
    if (known == expression) return match;
  }
  return std::nullopt;
}

Normalizer ReplaceNormalizer(Pattern pattern, std::string_view content) {
  return [match = std::move(pattern), chars = DecodeUtf8(content)](const Chars& text) {
    Chars result;
    result.reserve(text.size());
    for (std::size_t at = 0; at < text.size();) {
      const std::size_t length = match(text, at);
      if (length == 0) {
        result.push_back(text[at++]);
        continue;
      }
      at += length;
      for (const Char& c : chars) result.push_back({c.code, text[at - 1].begin, text[at - 1].end});
    }
    return result;
  };
}

}  // namespace pith::text
