#pragma once

#include <utility>
#include <vector>

#include "core/explain/mask_table.h"

namespace pith::explain {

// Numbers the distinct masks of one request in order of first appearance, so that each runs once.
// Number 0 is the whole input.
class MaskIndex {
 public:
  explicit MaskIndex(int units) : numbers_(units) { Add(Mask::All(units)); }

  int Add(const Mask& mask) {
    const auto [number, is_new] = numbers_.Add(mask);
    if (is_new) fresh_.push_back(mask);
    return number;
  }

  int size() const { return numbers_.size(); }

  // The masks numbered since the last call, in order.
  std::vector<Mask> TakeFresh() {
    std::vector<Mask> next;
    next.reserve(fresh_.size());
    return std::exchange(fresh_, std::move(next));
  }

  // Forgets the masks from number `count` on, which were taken but never ran.
  void Truncate(int count) { numbers_.Truncate(count); }

 private:
  MaskTable numbers_;
  std::vector<Mask> fresh_;
};

}  // namespace pith::explain
