#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "core/text/unicode/unicode.h"

namespace pith::text {

// Finds those of a set of keys that a text starts with. An empty key never matches.
class Trie {
 public:
  struct Match {
    std::int32_t value = 0;
    std::size_t length = 0;
  };

  // Replaces the value of a key added before. `value` is not negative.
  void Add(CharSpan key, std::int32_t value) {
    int node = 0;
    for (const Char& c : key) {
      const auto [edge, is_new] = children_.try_emplace({node, c.code}, values_.size());
      if (is_new) values_.push_back(kNoValue);
      node = edge->second;
    }
    values_[node] = value;
  }

  // Calls `visit(match)` for each, from the shortest up.
  template <typename Visit>
  void ForEachPrefix(CharSpan text, Visit visit) const {
    int node = 0;
    for (std::size_t i = 0; i < text.size(); ++i) {
      const auto edge = children_.find({node, text[i].code});
      if (edge == children_.end()) break;
      node = edge->second;
      if (values_[node] != kNoValue) visit(Match{values_[node], i + 1});
    }
  }

  std::optional<Match> LongestPrefix(CharSpan text) const {
    std::optional<Match> longest;
    ForEachPrefix(text, [&](const Match& match) { longest = match; });
    return longest;
  }

 private:
  static constexpr std::int32_t kNoValue = -1;

  absl::flat_hash_map<std::pair<int, char32_t>, int> children_;
  std::vector<std::int32_t> values_ = {kNoValue};  // By node; the root is 0.
};

}  // namespace pith::text
