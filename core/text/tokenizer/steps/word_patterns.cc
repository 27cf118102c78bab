#include "core/text/tokenizer/steps/word_patterns.h"

#include <algorithm>

namespace pith::text {
namespace {

constexpr std::string_view kGpt2Expression =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";
constexpr std::string_view kLlama3Expression =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3})"
    R"(| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view kQwen2Expression =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N})"
    R"(| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";

enum class CharKind { kLetter, kNumber, kSpace, kOther };

CharKind KindOf(const Char& c) {
  if (IsLetter(c.code)) return CharKind::kLetter;
  if (IsWhiteSpace(c.code)) return CharKind::kSpace;
  return IsNumber(c.code) ? CharKind::kNumber : CharKind::kOther;
}

bool EndsLine(const Char& c) { return c.code == '\r' || c.code == '\n'; }

// The end of the characters of `kind` from `start` on.
std::size_t EndOfRun(CharSpan text, std::size_t start, CharKind kind) {
  while (start < text.size() && KindOf(text[start]) == kind) ++start;
  return start;
}

// 0 if `text` starts with none.
std::size_t ContractionLength(CharSpan text, bool any_case) {
  if (text[0].code != '\'') return 0;
  const auto folded = [any_case](const Char& c) -> char32_t {
    if (any_case && c.code == U'ſ') return 's';
    return any_case && c.code >= 'A' && c.code <= 'Z' ? c.code - 'A' + 'a' : c.code;
  };
  for (const std::u32string_view ending : {U"'s", U"'t", U"'re", U"'ve", U"'m", U"'ll", U"'d"}) {
    if (text.size() >= ending.size() &&
        std::ranges::equal(text.first(ending.size()), ending, {}, folded)) {
      return ending.size();
    }
  }
  return 0;
}

// A run of white space leaves its last character to a word that follows.
std::size_t SpacesLength(CharSpan text, std::size_t run) {
  return run > 1 && run < text.size() ? run - 1 : run;
}

template <std::size_t kMostDigits>
std::size_t Llama3WordLength(CharSpan text) {
  if (const std::size_t length = ContractionLength(text, /*any_case=*/true)) return length;
  const CharKind first = KindOf(text[0]);
  const CharKind second = text.size() > 1 ? KindOf(text[1]) : CharKind::kSpace;
  if (first == CharKind::kNumber) {
    return EndOfRun(text.first(std::min(text.size(), kMostDigits)), 1, CharKind::kNumber);
  }
  if (first == CharKind::kLetter || (second == CharKind::kLetter && !EndsLine(text[0]))) {
    return EndOfRun(text, 1, CharKind::kLetter);
  }
  if (first == CharKind::kOther || (text[0].code == ' ' && second == CharKind::kOther)) {
    std::size_t end = EndOfRun(text, 1, CharKind::kOther);
    while (end < text.size() && EndsLine(text[end])) ++end;
    return end;
  }
  const std::size_t run = EndOfRun(text, 1, CharKind::kSpace);
  std::size_t lines = run;
  while (lines > 0 && !EndsLine(text[lines - 1])) --lines;
  return lines > 0 ? lines : SpacesLength(text, run);
}

}  // namespace

std::size_t Gpt2WordLength(CharSpan text) {
  if (const std::size_t length = ContractionLength(text, /*any_case=*/false)) return length;
  const std::size_t start = text[0].code == ' ' && text.size() > 1 ? 1 : 0;
  const CharKind kind = KindOf(text[start]);
  const std::size_t run = EndOfRun(text, start + 1, kind);
  return kind == CharKind::kSpace ? SpacesLength(text, run) : run;
}

std::size_t Qwen2WordLength(CharSpan text) { return Llama3WordLength<1>(text); }

WordPattern KnownWordPattern(std::string_view expression) {
  if (expression == kGpt2Expression) return Gpt2WordLength;
  if (expression == kQwen2Expression) return Qwen2WordLength;
  return expression == kLlama3Expression ? Llama3WordLength<3> : nullptr;
}

}  // namespace pith::text
