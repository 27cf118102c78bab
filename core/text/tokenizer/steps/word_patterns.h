// The regular expressions with which byte-level tokenizers split a text into words, each written
// out by hand. A pattern engine would bring its own Unicode version and its own limits on long
// runs.
#pragma once

#include <cstddef>
#include <string_view>

#include "core/text/unicode/unicode.h"

namespace pith::text {

// The length of the word at the start of a text, which is not empty. Never 0.
using WordPattern = std::size_t (*)(CharSpan text);

std::size_t Gpt2WordLength(CharSpan text);
std::size_t Qwen2WordLength(CharSpan text);

// GPT-2's, Llama 3's or Qwen2's, as tokenizer.json spells it. Null for any other expression.
WordPattern KnownWordPattern(std::string_view expression);

}  // namespace pith::text
