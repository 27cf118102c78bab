#pragma once

#include <memory>

#include "core/explain/mask.h"

namespace pith::explain {

// Numbers distinct masks of one size, from 0. It holds only their bits, end to end: with many
// searches at once, the cache misses of a table of whole Masks would cost more than all else.
class MaskTable {
 public:
  struct Entry {
    int number = 0;
    bool is_new = false;
  };

  // Makes room for `expected` masks at once, so that no round pays for moving them all.
  explicit MaskTable(int units, int expected = 0);
  MaskTable(MaskTable&&) noexcept;
  MaskTable& operator=(MaskTable&&) noexcept;
  ~MaskTable();

  Entry Add(const Mask& mask);
  int size() const;
  // Forgets the masks from number `count` on.
  void Truncate(int count);

 private:
  struct Contents;
  std::unique_ptr<Contents> contents_;
};

}  // namespace pith::explain
