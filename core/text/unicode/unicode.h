// UTF-8, and the character classes that decide token ids.
//
// The classes are exactly those of Hugging Face's tokenizers, some of which are many Unicode
// versions old, and do not depend on the system's libraries.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pith::text {

// A code point, and the bytes [begin, end) of the caller's text that it came from.
struct Char {
  char32_t code = 0;
  int begin = 0;
  int end = 0;
};
using Chars = std::vector<Char>;
using CharSpan = std::span<const Char>;

// The length of the longest prefix of `text` that is valid UTF-8.
std::size_t ValidUtf8Prefix(std::string_view text);
// A byte that is not valid UTF-8 reads as U+FFFD.
Chars DecodeUtf8(std::string_view text);
void AppendUtf8(char32_t code, std::string& text);
std::string EncodeUtf8(CharSpan text);

bool IsWhiteSpace(char32_t code);

// \p{L}, \p{N}, \p{M} and \w in a pattern.
bool IsLetter(char32_t code);
bool IsNumber(char32_t code);
bool IsMark(char32_t code);
bool IsWordCharacter(char32_t code);

// What the pre-tokeniser Digits splits at, by a later version of Unicode than \p{N}.
bool IsDigit(char32_t code);

// What BERT deletes, sets apart as Chinese, splits words at, and strips as an accent.
bool IsBertControl(char32_t code);
bool IsBertIdeograph(char32_t code);
bool IsBertPunctuation(char32_t code);
bool IsBertAccent(char32_t code);

// Whether NFD decomposes or may move a character, and whether NFKD decomposes it further.
bool MattersToNfd(char32_t code);
bool HasCompatibilityForm(char32_t code);

// The length of the grapheme cluster that starts `text`, which is not empty.
std::size_t FirstClusterLength(CharSpan text);

// Without regard to context or language.
Chars ToLowerCase(CharSpan text);

}  // namespace pith::text
