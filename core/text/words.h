#pragma once

#include <cstddef>

#include "core/text/glyphs.h"

namespace pith::text {

// Whether `code` is of a script that puts no spaces between words, such as Chinese or Thai.
bool IsUnspaced(char32_t code);

// Whether the glyph at `index` goes on with the word or number before it, as each glyph but the
// first does in "don't", "mp3" and "1,000.5". Never so in an unspaced script.
bool ContinuesWord(GlyphSpan glyphs, std::size_t index);

}  // namespace pith::text
