#pragma once

#include <functional>

#include "core/text/unicode.h"

namespace pith::text {

// Takes one word, which is not empty and is valid only during the call.
using WordSink = std::function<void(CharSpan)>;

// Splits normalised text, which is not empty, into words spelled as the vocabulary spells them.
using PreTokenizer = std::function<void(CharSpan, const WordSink&)>;

// Splits at white space, and makes each punctuation character a word.
PreTokenizer BertPreTokenizer();

struct ByteLevelOptions {
  // Read the first word as if a space came before it.
  bool add_prefix_space = false;
  // Split as GPT-2 does. Otherwise the whole text is one word.
  bool use_regex = true;
};

// Spells each UTF-8 byte of a word as one printable character.
PreTokenizer ByteLevelPreTokenizer(const ByteLevelOptions& options);

}  // namespace pith::text
