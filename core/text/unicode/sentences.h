#pragma once

#include <vector>

#include "core/text/unicode/glyphs.h"

namespace pith::text {

// The number of each glyph's sentence, which never decreases. A line break always ends a sentence.
// Stops are known for many scripts, and abbreviations for English alone.
std::vector<int> NumberSentences(GlyphSpan glyphs);

}  // namespace pith::text
