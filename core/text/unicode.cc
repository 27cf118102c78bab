#include "core/text/unicode.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include <utf8proc.h>

#include "core/text/unicode_tables.h"

namespace pith::text {
namespace {

constexpr char32_t kAsciiEnd = 0x80;
constexpr char32_t kReplacementCharacter = 0xFFFD;

template <const auto& kEdges>
bool Contains(char32_t code) {
  constexpr auto kSearch = [](char32_t wanted) {
    return (std::ranges::upper_bound(kEdges, wanted) - std::begin(kEdges)) % 2 == 1;
  };
  static constexpr auto kAscii = [kSearch] {
    std::array<bool, kAsciiEnd> members{};
    for (char32_t c = 0; c < kAsciiEnd; ++c) members[c] = kSearch(c);
    return members;
  }();
  return code < kAsciiEnd ? kAscii[code] : kSearch(code);
}

// The first character of `text`, which is not empty. Its `end` is negative if it is invalid.
Char DecodeFirst(std::string_view text) {
  utf8proc_int32_t code = 0;
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  const utf8proc_ssize_t size = utf8proc_iterate(bytes, std::ssize(text), &code);
  return {.code = static_cast<char32_t>(code), .end = static_cast<int>(size)};
}

char32_t Lower(char32_t code) {
  const auto* run = std::ranges::lower_bound(tables::kLowerCase, code, {}, &tables::CaseRun::last);
  const bool in_run = run != std::end(tables::kLowerCase) && code >= run->first &&
                      (code - run->first) % run->step == 0;
  return in_run ? code + run->shift : code;
}

// One code point of a character's canonical decomposition.
struct Part {
  char32_t code = 0;
  int combining_class = 0;
  std::size_t position = 0;  // In the decomposed text, before marks are sorted.
  bool is_first = true;
};

// Unicode never changes a decomposition or a combining class, so for the characters that
// tokenizers knows, any later utf8proc gives the same ones.
void AppendDecomposed(char32_t code, std::vector<Part>& parts) {
  if (!Contains<tables::kDecomposedOrReordered>(code)) {
    parts.push_back({.code = code, .position = parts.size()});
    return;
  }
  std::array<utf8proc_int32_t, 4> codes{};  // The longest canonical decomposition.
  const utf8proc_ssize_t count = utf8proc_decompose_char(
      static_cast<utf8proc_int32_t>(code), codes.data(), codes.size(), UTF8PROC_DECOMPOSE, nullptr);
  for (int i = 0; i < count; ++i) {
    parts.push_back({.code = static_cast<char32_t>(codes[i]),
                     .combining_class = utf8proc_get_property(codes[i])->combining_class,
                     .position = parts.size(),
                     .is_first = i == 0});
  }
}

}  // namespace

std::size_t ValidUtf8Prefix(std::string_view text) {
  std::size_t valid = 0;
  while (valid < text.size()) {
    const int size = DecodeFirst(text.substr(valid)).end;
    if (size < 0) break;
    valid += size;
  }
  return valid;
}

Chars DecodeUtf8(std::string_view text) {
  Chars chars;
  chars.reserve(text.size());
  for (int at = 0; at < std::ssize(text); at = chars.back().end) {
    const Char c = DecodeFirst(text.substr(at));
    chars.push_back(c.end < 0 ? Char{kReplacementCharacter, at, at + 1}
                              : Char{c.code, at, at + c.end});
  }
  return chars;
}

void AppendUtf8(char32_t code, std::string& text) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  const auto size = utf8proc_encode_char(static_cast<utf8proc_int32_t>(code), bytes.data());
  text.append(reinterpret_cast<const char*>(bytes.data()), size);
}

bool IsWhiteSpace(char32_t code) { return Contains<tables::kWhiteSpace>(code); }
bool IsLetter(char32_t code) { return Contains<tables::kLetters>(code); }
bool IsNumber(char32_t code) { return Contains<tables::kNumbers>(code); }
bool IsWordCharacter(char32_t code) {
  return IsLetter(code) || Contains<tables::kOtherWordCharacters>(code);
}

bool IsBertControl(char32_t code) { return Contains<tables::kControls>(code); }
bool IsBertIdeograph(char32_t code) { return Contains<tables::kIdeographs>(code); }
bool IsBertPunctuation(char32_t code) { return Contains<tables::kPunctuation>(code); }
bool IsBertAccent(char32_t code) { return Contains<tables::kNonspacingMarks>(code); }

Chars ToLowerCase(CharSpan text) {
  // The one letter whose lower case is two characters.
  constexpr char32_t kCapitalIWithDot = 0x130;
  constexpr char32_t kCombiningDot = 0x307;
  Chars lower;
  lower.reserve(text.size());
  for (const Char& c : text) {
    lower.push_back({Lower(c.code), c.begin, c.end});
    if (c.code == kCapitalIWithDot) lower.push_back({kCombiningDot, c.begin, c.end});
  }
  return lower;
}

Chars ToNfd(CharSpan text) {
  std::vector<Part> parts;
  parts.reserve(text.size());
  for (const Char& c : text) AppendDecomposed(c.code, parts);

  const auto is_mark = [](const Part& part) { return part.combining_class != 0; };
  for (auto end = parts.begin(); end != parts.end();) {
    const auto begin = std::find_if(end, parts.end(), is_mark);
    end = std::find_if_not(begin, parts.end(), is_mark);
    std::ranges::sort(begin, end, {}, [](const Part& part) {
      return std::pair(part.combining_class, part.position);
    });
  }

  // Sorting never moves a part ahead of its character's first part.
  Chars result;
  result.reserve(parts.size());
  std::size_t sources = 0;
  for (const Part& part : parts) {
    if (part.is_first) ++sources;
    result.push_back({part.code, text[sources - 1].begin, text[sources - 1].end});
  }
  return result;
}

}  // namespace pith::text
