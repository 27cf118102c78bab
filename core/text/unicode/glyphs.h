// Splits a text into visible grapheme clusters (glyphs), and records the white space between them.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pith::text {

enum class Gap { kNone, kSpace, kLine };

// A grapheme cluster with something visible in it. It never holds white space.
struct Glyph {
  // The first visible code point.
  char32_t code = 0;
  // Bytes of the text.
  int begin = 0;
  int end = 0;
  // The white space since the previous glyph. The first glyph starts a line.
  Gap gap = Gap::kNone;
};
using GlyphSpan = std::span<const Glyph>;

// Clusters are also cut at the byte offsets `cuts`, which are sorted.
std::vector<Glyph> FindGlyphs(std::string_view text, std::span<const int> cuts);

// Whether there is a glyph at `index` and it touches the one before it.
inline bool Touches(GlyphSpan glyphs, std::size_t index) {
  return index < glyphs.size() && glyphs[index].gap == Gap::kNone;
}

// The run of letters that starts at `index`, in lower case, for looking up short English words.
// Empty if it is long or not ASCII.
std::string ShortWordAt(GlyphSpan glyphs, std::size_t index);

// Whether `word` is in `list`, which has a space before and after every word.
inline bool IsAmong(const std::string& word, std::string_view list) {
  return !word.empty() && list.find(' ' + word + ' ') != std::string_view::npos;
}

}  // namespace pith::text
