#include "core/text/unicode/unicode.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include <utf8proc.h>

#include "core/text/unicode/unicode_tables.h"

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

// A stand-in for `code` that utf8proc clusters as the tokenizers package clusters `code`.
utf8proc_int32_t ClusterStandIn(char32_t code) {
  constexpr utf8proc_int32_t kGraveAccent = 0x300;
  constexpr utf8proc_int32_t kArabicNumberSign = 0x600;
  if (Contains<tables::kClusterPrefixes>(code)) return kArabicNumberSign;
  const auto itself = static_cast<utf8proc_int32_t>(code);
  const auto kind = utf8proc_get_property(itself)->boundclass;
  const bool extends = kind == UTF8PROC_BOUNDCLASS_EXTEND || kind == UTF8PROC_BOUNDCLASS_ZWJ ||
                       kind == UTF8PROC_BOUNDCLASS_SPACINGMARK;
  if (Contains<tables::kClusterExtenders>(code)) return extends ? itself : kGraveAccent;
  return extends || kind == UTF8PROC_BOUNDCLASS_PREPEND ? 'a' : itself;
}

// Tracks consonants that a virama joins, as in "क्ष". Older releases of utf8proc split them.
class Conjunct {
 public:
  // Whether `code`, the next character, joins the ones before it.
  bool TakesIn(char32_t code) {
    if (Contains<tables::kClusterExtenders>(code) && !Contains<tables::kConjunctBreakers>(code)) {
      is_linked_ = is_linked_ || (has_consonant_ && Contains<tables::kConjunctLinkers>(code));
      return false;
    }
    has_consonant_ = Contains<tables::kConjunctConsonants>(code);
    return std::exchange(is_linked_, false) && has_consonant_;
  }

 private:
  bool has_consonant_ = false;
  bool is_linked_ = false;
};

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

std::string EncodeUtf8(CharSpan text) {
  std::string bytes;
  for (const Char& c : text) AppendUtf8(c.code, bytes);
  return bytes;
}

bool IsWhiteSpace(char32_t code) { return Contains<tables::kWhiteSpace>(code); }
bool IsLetter(char32_t code) { return Contains<tables::kLetters>(code); }
bool IsNumber(char32_t code) { return Contains<tables::kNumbers>(code); }
bool IsDigit(char32_t code) { return IsNumber(code) || Contains<tables::kOtherDigits>(code); }
bool IsMark(char32_t code) { return Contains<tables::kMarks>(code); }
bool IsWordCharacter(char32_t code) {
  return IsLetter(code) || Contains<tables::kOtherWordCharacters>(code);
}

bool IsBertControl(char32_t code) { return Contains<tables::kControls>(code); }
bool IsBertIdeograph(char32_t code) { return Contains<tables::kIdeographs>(code); }
bool IsBertPunctuation(char32_t code) { return Contains<tables::kPunctuation>(code); }
bool IsBertAccent(char32_t code) { return Contains<tables::kNonspacingMarks>(code); }

bool MattersToNfd(char32_t code) { return Contains<tables::kDecomposedOrReordered>(code); }
bool HasCompatibilityForm(char32_t code) {
  return Contains<tables::kCompatibilityDecomposed>(code);
}

std::size_t FirstClusterLength(CharSpan text) {
  utf8proc_int32_t state = 0;
  utf8proc_int32_t before = ClusterStandIn(text[0].code);
  Conjunct conjunct;
  conjunct.TakesIn(text[0].code);
  std::size_t length = 1;
  for (; length < text.size(); ++length) {
    const utf8proc_int32_t next = ClusterStandIn(text[length].code);
    const bool parts = utf8proc_grapheme_break_stateful(before, next, &state);
    if (!conjunct.TakesIn(text[length].code) && parts) break;
    before = next;
  }
  return length;
}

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

}  // namespace pith::text
