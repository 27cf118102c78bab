// The normaliser that tokenizer.json calls Replace.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string_view>

#include "core/text/tokenizer/steps/normalizer.h"

namespace pith::text {

// The length of the match that starts at a place in a text, or 0 if there is none.
using Pattern = std::function<std::size_t(CharSpan text, std::size_t at)>;

// `literal` is not empty.
Pattern LiteralPattern(std::string_view literal);

// One of the regular expressions that transformers writes for SentencePiece models; unset for any
// other. A pattern engine would bring its own dialect, and no bound on its time.
std::optional<Pattern> KnownPattern(std::string_view expression);

// Replaces the matches from left to right. The source of `content` is a match's last character.
Normalizer ReplaceNormalizer(Pattern pattern, std::string_view content);

}  // namespace pith::text
