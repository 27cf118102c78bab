#include "core/text/tokenizer/steps/character_map.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/base/strings.h"

namespace pith::text {
namespace {

// A cell of a double array, in the layout of the library darts-clone: a node or a value.
struct Cell {
  std::uint32_t bits = 0;

  bool is_value() const { return (bits >> 31) != 0; }
  std::uint32_t value() const { return bits & 0x7FFF'FFFF; }

  bool is_reached_by(unsigned char byte) const { return !is_value() && (bits & 0xFF) == byte; }
  bool ends_key() const { return !is_value() && (bits & 0x100) != 0; }
  // XOR with the node's index gives its value's index. A further XOR with a byte gives the index of
  // that byte's child.
  std::uint32_t offset() const { return (bits >> 10) << ((bits & 0x200) != 0 ? 8 : 0); }
};

std::uint32_t LittleEndian32(std::string_view bytes) {
  std::uint32_t word = 0;
  for (int i = 3; i >= 0; --i) word = word << 8 | static_cast<unsigned char>(bytes[i]);
  return word;
}

class CharacterMap {
 public:
  CharacterMap(std::vector<Cell> cells, std::string_view replacements)
      : cells_(std::move(cells)), replacements_(replacements) {}

  // Whether every key leads to the start of a character of the replacements. Apply() relies on it.
  bool IsSound() const {
    for (std::size_t i = 0; i < cells_.size(); ++i) {
      if (!cells_[i].ends_key()) continue;
      const std::size_t leaf = i ^ cells_[i].offset();
      if (leaf >= cells_.size() || cells_[leaf].value() > replacements_.size()) return false;
      if ((replacements_[cells_[leaf].value()] & 0xC0) == 0x80) return false;
    }
    return true;
  }

  // SentencePiece takes the longest key at each place. The tokenizers package, whose ids a model
  // knows, replaces a whole cluster of up to five bytes by the rule for its shortest prefix, and
  // goes through any other cluster one character at a time.
  Chars Apply(Chars text) const {
    constexpr std::size_t kMaxClusterBytes = 5;
    Chars result;
    result.reserve(text.size());
    for (CharSpan rest = text; !rest.empty();) {
      const CharSpan cluster = rest.first(FirstClusterLength(rest));
      rest = rest.subspan(cluster.size());
      if (cluster.size() > 1 && cluster.size() <= kMaxClusterBytes &&
          EncodeUtf8(cluster).size() <= kMaxClusterBytes && TryReplace(cluster, result)) {
        continue;
      }
      for (const Char& c : cluster) {
        if (!TryReplace({&c, 1}, result)) result.push_back(c);
      }
    }
    // Metaspace must still see where the text began, if its first characters were deleted.
    const int first = result.empty() ? 0 : result.front().begin;
    for (std::size_t i = 0; i < result.size() && result[i].begin == first; ++i) {
      result[i].begin = text.front().begin;
    }
    return result;
  }

 private:
  std::optional<std::string_view> FindShortestPrefix(std::string_view key) const {
    std::size_t at = cells_[0].offset();
    for (const char c : key) {
      const auto byte = static_cast<unsigned char>(c);
      at ^= byte;
      if (byte == 0 || at >= cells_.size() || !cells_[at].is_reached_by(byte)) break;
      const Cell node = cells_[at];
      at ^= node.offset();
      if (node.ends_key()) return replacements_.c_str() + cells_[at].value();
    }
    return std::nullopt;
  }

  // The nth new character takes the source range of the nth old one, or else of the last.
  bool TryReplace(CharSpan part, Chars& result) const {
    const std::optional<std::string_view> replacement = FindShortestPrefix(EncodeUtf8(part));
    if (!replacement) return false;
    for (const Char& c : DecodeUtf8(*replacement)) {
      result.push_back({c.code, part.front().begin, part.front().end});
      if (part.size() > 1) part = part.subspan(1);
    }
    return true;
  }

  std::vector<Cell> cells_;
  std::string replacements_;  // Each ends with a zero byte.
};

std::size_t LongestReplacement(std::string_view replacements) {
  std::size_t longest = 1;
  std::size_t length = 0;
  for (const char byte : replacements) {
    if ((byte & 0xC0) != 0x80) length = byte == 0 ? 0 : length + 1;
    longest = std::max(longest, length);
  }
  return longest;
}

}  // namespace

absl::StatusOr<Bounded<Normalizer>> CharacterMapNormalizer(std::string_view bytes) {
  constexpr std::size_t kWord = sizeof(std::uint32_t);
  const auto damaged = [](std::string_view cause) {
    return absl::DataLossError(Cat("precompiled_charsmap ", cause));
  };
  const std::size_t trie_bytes = bytes.size() < kWord ? 0 : LittleEndian32(bytes);
  if (trie_bytes == 0 || trie_bytes % kWord != 0 || trie_bytes > bytes.size() - kWord) {
    return damaged(Cat("holds ", bytes.size(), " bytes but declares a trie of ", trie_bytes, "."));
  }
  std::vector<Cell> cells(trie_bytes / kWord);
  for (Cell& cell : cells) {
    bytes.remove_prefix(kWord);
    cell.bits = LittleEndian32(bytes);
  }
  const std::string_view replacements = bytes.substr(kWord);
  if (ValidUtf8Prefix(replacements) < replacements.size()) {
    return damaged("has a replacement that is not UTF-8.");
  }
  const auto map = std::make_shared<const CharacterMap>(std::move(cells), replacements);
  if (!map->IsSound()) return damaged("has a rule that leads to no replacement.");
  return Bounded<Normalizer>{[map](Chars text) { return map->Apply(std::move(text)); },
                             LongestReplacement(replacements)};
}

}  // namespace pith::text
