#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "core/text/tokenizer/steps/subword_model.h"
#include "core/text/tokenizer/steps/trie.h"
#include "core/text/unicode/unicode.h"

namespace pith::text {

// A token that is looked for in the text before the text is split into words.
struct AddedToken {
  std::string content;
  std::int32_t id = 0;
  // Plain text when typed, so that a text cannot forge the structure of an input.
  bool special = false;
  // Looked for after normalisation, in its own normalised form.
  bool normalized = true;
  // Not found where it touches a word character.
  bool single_word = false;
  // Takes in the white space before it, or after it.
  bool strip_left = false;
  bool strip_right = false;
};

// Finds added tokens: the leftmost first, and there the longest.
class AddedTokenFinder {
 public:
  // Looks for `token`, spelled as `pattern`.
  void Add(CharSpan pattern, const AddedToken& token);

  // Whether a token that the bytes [begin, end) of the caller's text spell counts.
  using Filter = std::function<bool(const AddedToken& token, int begin, int end)>;

  // Reports, in order, the tokens in `text` and the non-empty stretches between them.
  void Split(CharSpan text, const std::function<void(const Subword&)>& on_token,
             const std::function<void(CharSpan)>& on_text, const Filter& counts = nullptr) const;

 private:
  std::vector<AddedToken> tokens_;
  Trie patterns_;  // Indices into `tokens_`.
};

}  // namespace pith::text
