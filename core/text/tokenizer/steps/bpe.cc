#include "core/text/tokenizer/steps/bpe.h"

#include <algorithm>
#include <array>
#include <functional>
#include <queue>
#include <utility>

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_format.h>

#include "core/base/error.h"

namespace pith::text {
namespace {

class Bpe final : public SubwordModel {
 public:
  Bpe(const BpeOptions& options, std::optional<std::int32_t> unknown_id,
      const Vocabulary& vocabulary, std::span<const std::int32_t> reserved)
      : unknown_id_(unknown_id), fuse_unknown_(options.fuse_unknown) {
    const absl::flat_hash_set<std::int32_t> excluded(reserved.begin(), reserved.end());
    const auto allowed = [&](std::int32_t id) { return !excluded.contains(id); };
    for (const auto& [piece, id] : vocabulary) {
      const Chars chars = DecodeUtf8(piece);
      if (chars.size() == 1 && allowed(id)) alphabet_[chars[0].code] = id;
      if (options.ignore_merges && allowed(id)) whole_words_[piece] = id;
    }
    for (std::size_t byte = 0; options.byte_fallback && byte < bytes_.size(); ++byte) {
      const auto id = FindId(vocabulary, absl::StrFormat("<0x%02X>", byte));
      if (id && allowed(*id)) bytes_[byte] = id;
    }
    for (int rank = 0; rank < std::ssize(options.merges); ++rank) {
      const Merge& merge = options.merges[rank];
      if (allowed(merge.result)) rules_[{merge.left, merge.right}] = {rank, merge.result};
    }
  }

  void Split(CharSpan word, std::vector<Subword>& subwords) const override {
    if (const auto id =
            whole_words_.empty() ? std::nullopt : FindId(whole_words_, EncodeUtf8(word))) {
      return subwords.push_back({*id, word.front().begin, word.back().end});
    }
    std::vector<Symbol> symbols = Spell(word);
    ApplyMerges(symbols);
    for (int i = 0; i < std::ssize(symbols); i = symbols[i].next) {
      subwords.push_back(symbols[i].subword);
    }
  }

 private:
  struct Rule {
    int rank = 0;
    std::int32_t result = 0;
  };

  // A node of a linked list kept in a vector. Indices outside the vector end the list.
  struct Symbol {
    Subword subword;
    int previous = 0;
    int next = 0;
  };

  std::vector<Symbol> Spell(CharSpan word) const {
    std::vector<Symbol> symbols;
    symbols.reserve(word.size());
    const auto append = [&](std::int32_t id, const Char& c) {
      const int index = static_cast<int>(symbols.size());
      symbols.push_back({{id, c.begin, c.end}, index - 1, index + 1});
    };
    bool after_unknown = false;
    for (const Char& c : word) {
      const bool fuses = std::exchange(after_unknown, false) && fuse_unknown_;
      if (const auto known = alphabet_.find(c.code); known != alphabet_.end()) {
        append(known->second, c);
      } else if (const std::vector<std::int32_t> ids = BytesOf(c.code); !ids.empty()) {
        for (const std::int32_t id : ids) append(id, c);
      } else if (unknown_id_) {
        after_unknown = true;
        if (!fuses) append(*unknown_id_, c);
        symbols.back().subword.end = c.end;
      }
    }
    return symbols;
  }

  // Empty unless each of the character's bytes has a piece.
  std::vector<std::int32_t> BytesOf(char32_t code) const {
    std::string bytes;
    AppendUtf8(code, bytes);
    std::vector<std::int32_t> ids;
    for (const char byte : bytes) {
      const std::optional<std::int32_t>& id = bytes_[static_cast<unsigned char>(byte)];
      if (!id) return {};
      ids.push_back(*id);
    }
    return ids;
  }

  // The rule that merges symbol `left` with the next one, or null.
  const Rule* RuleAt(const std::vector<Symbol>& symbols, int left) const {
    if (left < 0 || symbols[left].next >= std::ssize(symbols)) return nullptr;
    const auto rule =
        rules_.find({symbols[left].subword.id, symbols[symbols[left].next].subword.id});
    return rule == rules_.end() ? nullptr : &rule->second;
  }

  // Lowest rank first, then leftmost. A heap keeps a word of n characters at O(n log n).
  void ApplyMerges(std::vector<Symbol>& symbols) const {
    const int size = static_cast<int>(symbols.size());
    using RankAndPlace = std::pair<int, int>;
    std::priority_queue<RankAndPlace, std::vector<RankAndPlace>, std::greater<>> candidates;
    const auto consider = [&](int left) {
      if (const Rule* rule = RuleAt(symbols, left)) candidates.emplace(rule->rank, left);
    };
    for (int i = 0; i < size; ++i) consider(i);

    while (!candidates.empty()) {
      const auto [rank, place] = candidates.top();
      candidates.pop();
      const Rule* rule = RuleAt(symbols, place);
      if (rule == nullptr || rule->rank != rank) continue;  // An earlier merge took one of the two.

      Symbol& left = symbols[place];
      Symbol& right = symbols[left.next];
      left.subword = {rule->result, left.subword.begin, right.subword.end};
      left.next = std::exchange(right.next, size);
      if (left.next < size) symbols[left.next].previous = place;
      consider(left.previous);
      consider(place);
    }
  }

  std::optional<std::int32_t> unknown_id_;
  bool fuse_unknown_;
  absl::flat_hash_map<char32_t, std::int32_t> alphabet_;
  std::array<std::optional<std::int32_t>, 256> bytes_;
  Vocabulary whole_words_;
  absl::flat_hash_map<std::pair<std::int32_t, std::int32_t>, Rule> rules_;
};

}  // namespace

absl::StatusOr<Merge> FindMerge(const Vocabulary& vocabulary, std::string_view left,
                                std::string_view right) {
  Merge merge;
  PITH_ASSIGN_OR_RETURN(merge.left, RequireId(vocabulary, left));
  PITH_ASSIGN_OR_RETURN(merge.right, RequireId(vocabulary, right));
  PITH_ASSIGN_OR_RETURN(merge.result, RequireId(vocabulary, Cat(left, right)));
  return merge;
}

absl::StatusOr<Merge> ParseMerge(const Vocabulary& vocabulary, std::string_view pieces) {
  if (std::ranges::count(pieces, ' ') != 1) {
    return absl::DataLossError("a merge should be two pieces with one space between them.");
  }
  const std::size_t space = pieces.find(' ');
  return FindMerge(vocabulary, pieces.substr(0, space), pieces.substr(space + 1));
}

absl::StatusOr<std::unique_ptr<const SubwordModel>> MakeSubwordModel(
    const BpeOptions& options, const Vocabulary& vocabulary,
    std::span<const std::int32_t> reserved) {
  std::optional<std::int32_t> unknown_id;
  if (options.unknown_token) {
    PITH_ASSIGN_OR_RETURN(unknown_id, RequireId(vocabulary, *options.unknown_token));
  }
  return std::make_unique<Bpe>(options, unknown_id, vocabulary, reserved);
}

}  // namespace pith::text
