#include "core/text/pre_tokenizer.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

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

enum class Kind { kLetter, kNumber, kSpace, kOther };

Kind KindOf(const Char& c) {
  if (IsLetter(c.code)) return Kind::kLetter;
  if (IsWhiteSpace(c.code)) return Kind::kSpace;
  return IsNumber(c.code) ? Kind::kNumber : Kind::kOther;
}

// The length of the match, at the start of `text`, of GPT-2's pattern:
//   's|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+
// A pattern engine would bring its own Unicode version and its own limits on long runs.
std::size_t FirstWordLength(CharSpan text) {
  if (text[0].code == '\'') {
    for (const std::u32string_view ending : {U"'s", U"'t", U"'re", U"'ve", U"'m", U"'ll", U"'d"}) {
      if (text.size() >= ending.size() &&
          std::ranges::equal(text.first(ending.size()), ending, {}, &Char::code)) {
        return ending.size();
      }
    }
  }
  std::size_t length = text[0].code == ' ' && text.size() > 1 ? 2 : 1;
  const Kind kind = KindOf(text[length - 1]);
  while (length < text.size() && KindOf(text[length]) == kind) ++length;
  const bool leaves_last_space = kind == Kind::kSpace && length > 1 && length < text.size();
  return leaves_last_space ? length - 1 : length;
}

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

}  // namespace

PreTokenizer BertPreTokenizer() {
  return [](CharSpan text, const WordSink& sink) {
    std::size_t begin = 0;
    for (std::size_t i = 0; i < text.size(); ++i) {
      const bool punctuation = IsBertPunctuation(text[i].code);
      if (!punctuation && !IsWhiteSpace(text[i].code)) continue;
      if (i > begin) sink(text.subspan(begin, i - begin));
      if (punctuation) sink(text.subspan(i, 1));
      begin = i + 1;
    }
    if (begin < text.size()) sink(text.subspan(begin));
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
      const std::size_t length = options.use_regex ? FirstWordLength(text) : text.size();
      SpellBytes(text.first(length), spelled);
      sink(spelled);
      text = text.subspan(length);
    }
  };
}

}  // namespace pith::text
