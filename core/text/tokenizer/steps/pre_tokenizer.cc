#include "core/text/tokenizer/steps/pre_tokenizer.h"

#include <array>
#include <string>
#include <utility>

namespace pith::text {
namespace {

// Printable Latin-1 bytes stand for themselves; the others take the code points from 256 up.
constexpr std::array<char32_t, 256> kByteAlphabet = [] {
  std::array<char32_t, 256> alphabet{};
  char32_t spare = 256;
  for (char32_t byte = 0; byte < 256; ++byte) {
    const bool printable = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    alphabet[byte] = printable ? byte : spare++;
  }
  return alphabet;
}();

void SpellBytes(CharSpan word, Chars& spelled) {
  spelled.clear();
  std::string bytes;
  for (const Char& c : word) {
    bytes.clear();
    AppendUtf8(c.code, bytes);
    for (const char byte : bytes) {
      spelled.push_back({kByteAlphabet[static_cast<unsigned char>(byte)], c.begin, c.end});
    }
  }
}

// Splits at the characters that are `dropped`, and makes each `isolated` one a word.
template <typename Dropped, typename Isolated>
PreTokenizer SplitAtCharacters(Dropped dropped, Isolated isolated) {
  return [=](CharSpan text, const WordSink& sink) {
    std::size_t begin = 0;
    for (std::size_t i = 0; i < text.size(); ++i) {
      const bool is_word = isolated(text[i].code);
      if (!is_word && !dropped(text[i].code)) continue;
      if (i > begin) sink(text.subspan(begin, i - begin));
      if (is_word) sink(text.subspan(i, 1));
      begin = i + 1;
    }
    if (begin < text.size()) sink(text.subspan(begin));
  };
}

// Splits between neighbours where `parts(left, right)`.
template <typename Parts>
void SplitBetween(CharSpan text, const WordSink& sink, Parts parts) {
  std::size_t begin = 0;
  for (std::size_t i = 1; i <= text.size(); ++i) {
    if (i < text.size() && !parts(text[i - 1].code, text[i].code)) continue;
    sink(text.subspan(begin, i - begin));
    begin = i;
  }
}

bool NoCharacter(char32_t /*code*/) { return false; }

}  // namespace

PreTokenizer PreTokenizerSequence(std::vector<PreTokenizer> steps) {
  if (steps.empty()) return [](CharSpan text, const WordSink& sink) { sink(text); };
  PreTokenizer sequence = std::move(steps.back());
  for (auto step = steps.rbegin() + 1; step != steps.rend(); ++step) {
    sequence = [first = std::move(*step), rest = std::move(sequence)](CharSpan text,
                                                                      const WordSink& sink) {
      first(text, [&](CharSpan word) { rest(word, sink); });
    };
  }
  return sequence;
}

PreTokenizer WhiteSpacePreTokenizer() { return SplitAtCharacters(IsWhiteSpace, NoCharacter); }

PreTokenizer PunctuationPreTokenizer() { return SplitAtCharacters(NoCharacter, IsBertPunctuation); }

PreTokenizer WordCharacterPreTokenizer() {
  const auto split_runs = [](CharSpan text, const WordSink& sink) {
    SplitBetween(text, sink, [](char32_t left, char32_t right) {
      return IsWordCharacter(left) != IsWordCharacter(right);
    });
  };
  return PreTokenizerSequence({WhiteSpacePreTokenizer(), split_runs});
}

PreTokenizer BertPreTokenizer() { return SplitAtCharacters(IsWhiteSpace, IsBertPunctuation); }

PreTokenizer DigitsPreTokenizer(bool individual) {
  return [individual](CharSpan text, const WordSink& sink) {
    SplitBetween(text, sink, [individual](char32_t left, char32_t right) {
      return IsDigit(left) != IsDigit(right) || (individual && IsDigit(left));
    });
  };
}

PreTokenizer PatternPreTokenizer(WordPattern pattern) {
  return [pattern](CharSpan text, const WordSink& sink) {
    while (!text.empty()) {
      const std::size_t length = pattern(text);
      sink(text.first(length));
      text = text.subspan(length);
    }
  };
}

PreTokenizer ByteLevelPreTokenizer(const ByteLevelOptions& options) {
  return [options](CharSpan text, const WordSink& sink) {
    Chars prefixed;
    if (options.add_prefix_space && text[0].code != ' ') {
      prefixed.push_back({' ', text[0].begin, text[0].begin});
      prefixed.insert(prefixed.end(), text.begin(), text.end());
      text = prefixed;
    }
    Chars spelled;
    while (!text.empty()) {
      const std::size_t length = options.use_regex ? Gpt2WordLength(text) : text.size();
      SpellBytes(text.first(length), spelled);
      sink(spelled);
      text = text.subspan(length);
    }
  };
}

PreTokenizer MetaspacePreTokenizer(const MetaspaceOptions& options) {
  return [options](CharSpan text, const WordSink& sink) {
    using enum MetaspaceOptions::Prepend;
    const Char& first = text.front();
    const bool wanted =
        options.prepend == kAlways || (options.prepend == kFirst && first.begin == 0);
    Chars spelled;
    spelled.reserve(text.size() + 1);
    if (wanted && first.code != ' ' && first.code != options.marker) {
      spelled.push_back({options.marker, first.begin, first.end});
    }
    for (const Char& c : text) {
      spelled.push_back({c.code == ' ' ? options.marker : c.code, c.begin, c.end});
    }
    SplitBetween(spelled, sink, [&](char32_t /*left*/, char32_t right) {
      return options.split && right == options.marker;
    });
  };
}

}  // namespace pith::text
