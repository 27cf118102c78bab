#pragma once

#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "core/explain/mask.h"

namespace pith::explain {

// Numbers the distinct masks of one request in order of first appearance, so that each runs once.
// Number 0 is the whole input.
class MaskIndex {
 public:
  explicit MaskIndex(int units) { Add(Mask::All(units)); }

  int Add(const Mask& mask) {
    const auto [entry, is_new] = numbers_.try_emplace(mask, size());
    if (is_new) fresh_.push_back(mask);
    return entry->second;
  }

  int size() const { return static_cast<int>(numbers_.size()); }

  // The masks numbered since the last call, in order.
  std::vector<Mask> TakeFresh() { return std::exchange(fresh_, {}); }

 private:
  absl::flat_hash_map<Mask, int> numbers_;
  std::vector<Mask> fresh_;
};

}  // namespace pith::explain
