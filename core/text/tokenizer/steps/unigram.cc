#include "core/text/tokenizer/steps/unigram.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <string>

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_format.h>

#include "core/base/error.h"
#include "core/text/tokenizer/steps/trie.h"

namespace pith::text {
namespace {

// Bounds the work per character. SentencePiece trains no longer piece.
constexpr std::size_t kMaxPieceLength = 512;
// How far an unknown character scores below the rarest piece.
constexpr double kUnknownPenalty = 10;

// The piece for each byte, where there is one.
using BytePieces = std::array<std::optional<std::int32_t>, 256>;

class Unigram final : public SubwordModel {
 public:
  Unigram(std::vector<double> scores, std::int32_t unknown_id, Trie pieces, const BytePieces& bytes)
      : scores_(std::move(scores)),
        unknown_id_(unknown_id),
        pieces_(std::move(pieces)),
        bytes_(bytes) {
    scores_[unknown_id_] = std::ranges::min(scores_) - kUnknownPenalty;
  }

  void Split(CharSpan word, std::vector<Subword>& subwords) const override {
    const std::vector<Step> best = BestPaths(word);
    const auto size_before = std::ssize(subwords);
    for (std::size_t end = word.size(); end > 0;) {
      const std::int32_t id = best[end].id;
      std::size_t begin = end - best[end].length;
      while (id == unknown_id_ && begin > 0 && best[begin].id == id) --begin;
      const CharSpan part = word.subspan(begin, end - begin);
      if (id != unknown_id_ || !AppendBytesBackwards(part, subwords)) {
        subwords.push_back({id, part.front().begin, part.back().end});
      }
      end = begin;
    }
    std::reverse(subwords.begin() + size_before, subwords.end());
  }

 private:
  // The best segmentation of a prefix of a word: its last piece and its score.
  struct Step {
    double score = 0;
    std::int32_t id = 0;
    std::uint32_t length = 0;
  };

  // Viterbi's algorithm over the word's prefixes. On a tie the longer last piece wins.
  std::vector<Step> BestPaths(CharSpan word) const {
    std::vector<Step> best(word.size() + 1);
    for (std::size_t begin = 0; begin < word.size(); ++begin) {
      bool is_known = false;
      const auto offer = [&](const Trie::Match& piece) {
        const double score = best[begin].score + scores_[piece.value];
        Step& step = best[begin + piece.length];
        if (step.length == 0 || score > step.score) {
          step = {score, piece.value, static_cast<std::uint32_t>(piece.length)};
        }
        is_known = is_known || piece.length == 1;
      };
      pieces_.ForEachPrefix(word.subspan(begin), offer);
      if (!is_known) offer({unknown_id_, 1});
    }
    return best;
  }

  // Appends nothing unless every byte of `run` has a piece.
  bool AppendBytesBackwards(CharSpan run, std::vector<Subword>& subwords) const {
    const std::size_t size_before = subwords.size();
    const std::string bytes = EncodeUtf8(run);
    for (const char byte : std::string(bytes.rbegin(), bytes.rend())) {
      const std::optional<std::int32_t> id = bytes_[static_cast<unsigned char>(byte)];
      if (!id) {
        subwords.resize(size_before);
        return false;
      }
      subwords.push_back({*id, run.front().begin, run.back().end});
    }
    return true;
  }

  std::vector<double> scores_;
  std::int32_t unknown_id_;
  Trie pieces_;
  BytePieces bytes_;
};

}  // namespace

double AsTokenizersParses(double score) {
  // Files hold a score's shortest decimal form. That parser rounds its digits to a double as one
  // integer, and then divides by a power of ten.
  std::array<char, 64> text{};
  const auto [end, error] =
      std::to_chars(text.data(), text.data() + text.size(), score, std::chars_format::fixed);
  if (error != std::errc()) return score;
  const char* point = std::find(text.data(), end, '.');
  if (point == end) return score;
  std::uint64_t digits = 0;
  for (const char c : std::string_view(text.data(), end)) {
    if (c >= '0') digits = digits * 10 + (c - '0');
  }
  const auto decimals = static_cast<double>(end - point - 1);
  return std::copysign(static_cast<double>(digits) / std::pow(10.0, decimals), score);
}

absl::StatusOr<std::unique_ptr<const SubwordModel>> MakeSubwordModel(
    const UnigramOptions& options, const Vocabulary& vocabulary,
    std::span<const std::int32_t> reserved) {
  if (!options.unknown_id || *options.unknown_id >= std::ssize(options.scores)) {
    return absl::DataLossError(Cat("unk_id should be the id of one of the vocabulary's ",
                                   options.scores.size(), " pieces."));
  }
  absl::flat_hash_set<std::int32_t> barred(reserved.begin(), reserved.end());
  barred.insert(*options.unknown_id);

  Trie pieces;
  for (const auto& [piece, id] : vocabulary) {
    if (barred.contains(id)) continue;
    const Chars chars = DecodeUtf8(piece);
    if (chars.size() > kMaxPieceLength) {
      return absl::DataLossError(Cat("a piece has more than ", kMaxPieceLength, " characters."));
    }
    pieces.Add(chars, id);
  }
  BytePieces bytes;
  for (std::size_t byte = 0; options.byte_fallback && byte < bytes.size(); ++byte) {
    const std::optional<std::int32_t> id = FindId(vocabulary, absl::StrFormat("<0x%02X>", byte));
    if (id && !barred.contains(*id)) bytes[byte] = id;
  }
  return std::make_unique<Unigram>(options.scores, *options.unknown_id, std::move(pieces), bytes);
}

}  // namespace pith::text
