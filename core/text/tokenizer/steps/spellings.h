#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pith::text {

// Pieces by id, in one buffer. Ids may have gaps.
class Spellings {
 public:
  // Of the entries that share an id, the last counts.
  explicit Spellings(const std::vector<std::pair<std::int32_t, std::string_view>>& entries) {
    std::vector<std::pair<std::int32_t, std::size_t>> order;
    order.reserve(entries.size());
    for (std::size_t i = 0; i < entries.size(); ++i) order.emplace_back(entries[i].first, i);
    std::ranges::sort(order);
    for (std::size_t i = 0; i < order.size(); ++i) {
      if (i + 1 < order.size() && order[i + 1].first == order[i].first) continue;
      ids_.push_back(order[i].first);
      text_ += entries[order[i].second].second;
      edges_.push_back(text_.size());
    }
  }

  std::optional<std::string_view> Find(std::int32_t id) const {
    const auto place = std::ranges::lower_bound(ids_, id);
    if (place == ids_.end() || *place != id) return std::nullopt;
    const auto index = place - ids_.begin();
    return std::string_view(text_).substr(edges_[index], edges_[index + 1] - edges_[index]);
  }

  // In rising order.
  const std::vector<std::int32_t>& ids() const { return ids_; }

 private:
  std::vector<std::int32_t> ids_;
  std::vector<std::size_t> edges_ = {0};  // Where the pieces meet in `text_`.
  std::string text_;
};

}  // namespace pith::text
