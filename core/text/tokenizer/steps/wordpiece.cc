#include "core/text/tokenizer/steps/wordpiece.h"

#include <algorithm>
#include <optional>

#include "core/base/error.h"
#include "core/text/tokenizer/steps/trie.h"

namespace pith::text {
namespace {

class WordPiece final : public SubwordModel {
 public:
  WordPiece(const WordPieceOptions& options, std::int32_t unknown_id, const Vocabulary& vocabulary,
            std::span<const std::int32_t> reserved)
      : unknown_id_(unknown_id), max_word_length_(options.max_word_length) {
    for (const auto& [piece, id] : vocabulary) {
      if (std::ranges::count(reserved, id) > 0) continue;
      first_pieces_.Add(DecodeUtf8(piece), id);
      if (piece.starts_with(options.continuation_prefix)) {
        later_pieces_.Add(DecodeUtf8(piece.substr(options.continuation_prefix.size())), id);
      }
    }
  }

  void Split(CharSpan word, std::vector<Subword>& subwords) const override {
    const std::size_t size_before = subwords.size();
    if (std::ssize(word) > max_word_length_ || !TrySplit(word, subwords)) {
      subwords.resize(size_before);
      subwords.push_back({unknown_id_, word.front().begin, word.back().end});
    }
  }

 private:
  bool TrySplit(CharSpan word, std::vector<Subword>& subwords) const {
    for (const Trie* pieces = &first_pieces_; !word.empty(); pieces = &later_pieces_) {
      const std::optional<Trie::Match> match = pieces->LongestPrefix(word);
      if (!match) return false;
      subwords.push_back({match->value, word.front().begin, word[match->length - 1].end});
      word = word.subspan(match->length);
    }
    return true;
  }

  std::int32_t unknown_id_;
  int max_word_length_;
  Trie first_pieces_;
  Trie later_pieces_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<const SubwordModel>> MakeSubwordModel(
    const WordPieceOptions& options, const Vocabulary& vocabulary,
    std::span<const std::int32_t> reserved) {
  PITH_ASSIGN_OR_RETURN(const std::int32_t unknown_id,
                        RequireId(vocabulary, options.unknown_token));
  return std::make_unique<WordPiece>(options, unknown_id, vocabulary, reserved);
}

}  // namespace pith::text
