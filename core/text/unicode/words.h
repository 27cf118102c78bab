#pragma once

#include <cstddef>

#include "core/text/unicode/glyphs.h"

namespace pith::text {

// Whether `code` is of a script that puts no spaces between words, such as Chinese or Thai.
bool IsUnspaced(char32_t code);

// Whether two glyphs that a pre-tokeniser left together are of one word. Not so in an unspaced
// script, or where a letter or digit meets punctuation.
bool MayShareWord(char32_t left, char32_t right);

// Whether the glyph at `index` goes on with the word or number before it, as each glyph but the
// first does in "don't", "mp3" and "1,000.5". Never so in an unspaced script.
bool ContinuesWord(GlyphSpan glyphs, std::size_t index);

}  // namespace pith::text
