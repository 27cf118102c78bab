// Ways to list and draw sets of units.
#pragma once

#include <vector>

#include "core/base/random.h"
#include "core/explain/mask.h"
#include "core/explain/mask_table.h"

namespace pith::explain {

// Lists the sets of one size in lexicographic order.
class SetEnumerator {
 public:
  SetEnumerator(int units, int size);

  // After the last set it starts again.
  Mask Next();

 private:
  std::vector<char> members_;
};

// Draws sets uniformly, with repeats.
class SetSampler {
 public:
  explicit SetSampler(int units);

  Mask Draw(int size, Random& random);

 private:
  std::vector<int> units_;  // In the order that the last draw left them.
};

// The sets of one size that a search has yet to try.
class UnseenSets {
 public:
  // `expected` is about how many will be taken.
  UnseenSets(int units, int size, int expected)
      : sampler_(units), size_(size), seen_(units, expected) {}

  // Marks `set` as seen, and returns whether it was not before.
  bool Take(const Mask& set) { return seen_.Add(set).is_new; }
  // Takes one uniformly. There must be one left.
  Mask Draw(Random& random);

 private:
  SetSampler sampler_;
  int size_;
  MaskTable seen_;
};

}  // namespace pith::explain
