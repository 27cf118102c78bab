#include "core/text/unicode/glyphs.h"

#include <algorithm>
#include <utility>

#include <absl/strings/ascii.h>
#include <utf8proc.h>

#include "core/text/unicode/unicode.h"

namespace pith::text {
namespace {

bool IsVisible(char32_t code) {
  const utf8proc_property_t* property = utf8proc_get_property(static_cast<utf8proc_int32_t>(code));
  return !IsWhiteSpace(code) && property->category != UTF8PROC_CATEGORY_CC && !property->ignorable;
}

Gap GapOf(char32_t code) {
  constexpr std::u32string_view kLineBreaks = U"\n\v\f\r\u0085\u2028\u2029";
  if (!IsWhiteSpace(code)) return Gap::kNone;
  return kLineBreaks.find(code) == std::u32string_view::npos ? Gap::kSpace : Gap::kLine;
}

}  // namespace

std::vector<Glyph> FindGlyphs(std::string_view text, std::span<const int> cuts) {
  const Chars chars = DecodeUtf8(text);
  utf8proc_int32_t state = 0;
  // Must see every pair of neighbours, in order.
  const auto parts = [&](const Char& left, const Char& right) {
    return utf8proc_grapheme_break_stateful(static_cast<utf8proc_int32_t>(left.code),
                                            static_cast<utf8proc_int32_t>(right.code), &state) ||
           IsWhiteSpace(left.code) || IsWhiteSpace(right.code) ||
           std::ranges::binary_search(cuts, right.begin);
  };

  std::vector<Glyph> glyphs;
  Gap gap = Gap::kLine;
  for (auto begin = chars.begin(); begin != chars.end();) {
    auto end = begin + 1;
    while (end != chars.end() && !parts(end[-1], *end)) ++end;
    const auto visible = std::ranges::find_if(begin, end, IsVisible, &Char::code);
    if (visible == end) {
      gap = std::max(gap, GapOf(begin->code));
    } else {
      glyphs.push_back({visible->code, begin->begin, end[-1].end, std::exchange(gap, Gap::kNone)});
    }
    begin = end;
  }
  return glyphs;
}

std::string ShortWordAt(GlyphSpan glyphs, std::size_t index) {
  constexpr std::size_t kMaxLength = 8;
  std::string word;
  for (std::size_t i = index; i < glyphs.size() && IsLetter(glyphs[i].code); ++i) {
    if (i > index && !Touches(glyphs, i)) break;
    if (glyphs[i].code > 'z' || word.size() == kMaxLength) return "";
    word += absl::ascii_tolower(static_cast<unsigned char>(glyphs[i].code));
  }
  return word;
}

}  // namespace pith::text
