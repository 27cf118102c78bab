#include "core/text/unicode/words.h"

#include <algorithm>
#include <utility>

#include "core/text/unicode/unicode.h"

namespace pith::text {
namespace {

constexpr std::pair<char32_t, char32_t> kUnspacedBlocks[] = {
    {0x0E00, 0x0FFF},    // Thai, Lao, Tibetan
    {0x1000, 0x109F},    // Myanmar
    {0x1780, 0x17FF},    // Khmer
    {0x1950, 0x19FF},    // Tai Le, New Tai Lue
    {0x1A20, 0x1AAF},    // Tai Tham
    {0x1B00, 0x1B7F},    // Balinese
    {0x2E80, 0x312F},    // Radicals, CJK punctuation, kana, Bopomofo
    {0x3190, 0xA4CF},    // Ideographs, Yi
    {0xA980, 0xA9FF},    // Javanese, Myanmar
    {0xAA60, 0xAADF},    // Myanmar, Tai Viet
    {0xF900, 0xFAFF},    // Compatibility ideographs
    {0xFF61, 0xFF9F},    // Half-width kana
    {0x1AFF0, 0x1B16F},  // Historic kana
    {0x20000, 0x3FFFF},  // Ideographs
};

bool IsSpacedLetter(char32_t code) { return IsLetter(code) && !IsUnspaced(code); }
bool IsWordPart(char32_t code) {
  return IsSpacedLetter(code) || (IsNumber(code) && !IsUnspaced(code));
}
bool IsApostrophe(char32_t code) { return code == '\'' || code == U'’'; }

// Whether the glyph at `index` is punctuation that binds its two neighbours.
bool IsInfix(GlyphSpan glyphs, std::size_t index) {
  if (!Touches(glyphs, index) || !Touches(glyphs, index + 1)) return false;
  const char32_t before = glyphs[index - 1].code;
  const char32_t code = glyphs[index].code;
  const char32_t after = glyphs[index + 1].code;
  if (IsApostrophe(code)) return IsWordPart(before) && IsSpacedLetter(after);
  return (code == '.' || code == ',') && IsNumber(before) && IsNumber(after);
}

}  // namespace

bool IsUnspaced(char32_t code) {
  return std::ranges::any_of(kUnspacedBlocks, [code](const auto& block) {
    return code >= block.first && code <= block.second;
  });
}

bool MayShareWord(char32_t left, char32_t right) {
  return !IsUnspaced(left) && !IsUnspaced(right) &&
         !(IsWordPart(left) && IsBertPunctuation(right)) &&
         !(IsBertPunctuation(left) && IsWordPart(right));
}

bool ContinuesWord(GlyphSpan glyphs, std::size_t index) {
  if (!Touches(glyphs, index)) return false;
  const char32_t before = glyphs[index - 1].code;
  if (IsWordPart(before) && IsWordPart(glyphs[index].code)) return true;
  if (IsInfix(glyphs, index) || IsInfix(glyphs, index - 1)) return true;
  // Corpora that are split into words write "it 's".
  return IsApostrophe(before) && IsAmong(ShortWordAt(glyphs, index), " d ll m re s ve ");
}

}  // namespace pith::text
