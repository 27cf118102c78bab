#include "core/text/tokenizer/steps/added_tokens.h"

#include <algorithm>
#include <optional>

namespace pith::text {

void AddedTokenFinder::Add(CharSpan pattern, const AddedToken& token) {
  patterns_.Add(pattern, static_cast<std::int32_t>(tokens_.size()));
  tokens_.push_back(token);
}

void AddedTokenFinder::Split(CharSpan text, const std::function<void(const Subword&)>& on_token,
                             const std::function<void(CharSpan)>& on_text,
                             const Filter& counts) const {
  std::size_t reported = 0;
  // The search goes on right after a match, even if the match took in the white space there.
  for (std::size_t next = 0; next < text.size() && !tokens_.empty();) {
    std::size_t begin = next;
    const std::optional<Trie::Match> match = patterns_.LongestPrefix(text.subspan(begin));
    next += match ? match->length : 1;
    if (!match) continue;

    const AddedToken& token = tokens_[match->value];
    if (counts && !counts(token, text[begin].begin, text[next - 1].end)) {
      next = begin + 1;
      continue;
    }
    if (token.single_word && ((begin > 0 && IsWordCharacter(text[begin - 1].code)) ||
                              (next < text.size() && IsWordCharacter(text[next].code)))) {
      continue;
    }
    std::size_t end = std::max(next, reported);
    while (token.strip_left && begin > reported && IsWhiteSpace(text[begin - 1].code)) --begin;
    while (token.strip_right && end < text.size() && IsWhiteSpace(text[end].code)) ++end;

    if (begin > reported) on_text(text.subspan(reported, begin - reported));
    on_token({token.id, text[begin].begin, text[end - 1].end});
    reported = end;
  }
  if (reported < text.size()) on_text(text.subspan(reported));
}

}  // namespace pith::text
