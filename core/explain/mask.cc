#include "core/explain/mask.h"

#include <bit>

namespace pith::explain {

Mask Mask::operator~() const {
  Mask result = *this;
  for (std::uint64_t& word : result.words_) word = ~word;
  if (size_ % kWordBits != 0) result.words_.back() &= Bit(size_) - 1;
  return result;
}

int Mask::Count() const {
  int count = 0;
  for (const std::uint64_t word : words_) count += std::popcount(word);
  return count;
}

std::vector<int> Mask::Ones() const {
  std::vector<int> ones;
  for (int unit = 0; unit < size_; ++unit) {
    if ((*this)[unit]) ones.push_back(unit);
  }
  return ones;
}

int Mask::Select(bool value, int n) const {
  for (int index = 0;; ++index) {
    std::uint64_t word = value ? words_[index] : ~words_[index];
    if (const int count = std::popcount(word); n >= count) {
      n -= count;
      continue;
    }
    for (; n > 0; --n) word &= word - 1;
    return index * kWordBits + std::countr_zero(word);
  }
}

}  // namespace pith::explain
