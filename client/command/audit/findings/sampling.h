// Summaries of a stream whose memory does not grow with it.
#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "client/command/evaluate/statistics/split_mix.h"

namespace pith::audit {

// A uniform sample of what it is offered.
template <typename Item>
class Reservoir {
 public:
  void Offer(Item item, std::size_t capacity, evaluate::SplitMix64& random) {
    // Each item goes to a random place, so that any start of the sample is uniform too.
    const std::size_t place = random.Below(++offered_);
    if (items_.size() < capacity) {
      items_.push_back(std::move(item));
      std::swap(items_[place], items_.back());
    } else if (place < capacity) {
      items_[place] = std::move(item);
    }
  }

  const std::vector<Item>& items() const { return items_; }

 private:
  std::vector<Item> items_;
  std::size_t offered_ = 0;
};

// Counts that are exact until there are more than `capacity` different items. From then on each is
// too low by at most the total over the capacity, and the rare are forgotten (Misra and Gries).
template <typename Item>
class FrequentItems {
 public:
  explicit FrequentItems(std::size_t capacity) : capacity_(capacity) {}

  void Add(const Item& item) {
    ++counts_[item];
    if (counts_.size() <= capacity_) return;
    for (auto each = counts_.begin(); each != counts_.end();) {
      each = --each->second == 0 ? counts_.erase(each) : std::next(each);
    }
  }

  const std::map<Item, std::int64_t>& counts() const { return counts_; }

 private:
  std::size_t capacity_;
  std::map<Item, std::int64_t> counts_;
};

}  // namespace pith::audit
