#pragma once

#include <functional>
#include <vector>

#include "core/text/tokenizer/steps/word_patterns.h"
#include "core/text/unicode/unicode.h"

namespace pith::text {

// Takes one word, which is not empty and is valid only during the call.
using WordSink = std::function<void(CharSpan)>;

// Splits normalised text, which is not empty, into words spelled as the vocabulary spells them.
using PreTokenizer = std::function<void(CharSpan, const WordSink&)>;

// Each of `steps` splits the words of the one before it.
PreTokenizer PreTokenizerSequence(std::vector<PreTokenizer> steps);

// Splits at white space.
PreTokenizer WhiteSpacePreTokenizer();

// Makes each punctuation character a word.
PreTokenizer PunctuationPreTokenizer();

// Splits at white space, and where word characters meet others.
PreTokenizer WordCharacterPreTokenizer();

// Splits at white space, and makes each punctuation character a word.
PreTokenizer BertPreTokenizer();

// Makes each run of digits a word, or each `individual` one.
PreTokenizer DigitsPreTokenizer(bool individual);

PreTokenizer PatternPreTokenizer(WordPattern pattern);

struct ByteLevelOptions {
  // Read the first word as if a space came before it.
  bool add_prefix_space = false;
  // Split as GPT-2 does. Otherwise the whole text is one word.
  bool use_regex = true;
};

// Spells each UTF-8 byte of a word as one printable character.
PreTokenizer ByteLevelPreTokenizer(const ByteLevelOptions& options);

struct MetaspaceOptions {
  // kFirst is only at the start of the caller's text, so not after an added token.
  enum class Prepend { kAlways, kFirst, kNever };

  char32_t marker = U'▁';
  // When to prepend a marker to a text that lacks one. It takes the source of the first character.
  Prepend prepend = Prepend::kAlways;
  // Start a word at each marker. Otherwise the whole text is one word.
  bool split = true;
};

// Spells each space as a marker.
PreTokenizer MetaspacePreTokenizer(const MetaspaceOptions& options);

}  // namespace pith::text
