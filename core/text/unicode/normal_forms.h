// Unicode's normalization forms, for the characters that Hugging Face's tokenizers knows.
//
// Reordered marks swap their source ranges, so that those stay in order. A composed character has
// the source range of its first part.
#pragma once

#include "core/text/unicode/unicode.h"

namespace pith::text {

Chars ToNfd(CharSpan text);
Chars ToNfkd(CharSpan text);
Chars ToNfc(CharSpan text);
Chars ToNfkc(CharSpan text);

}  // namespace pith::text
