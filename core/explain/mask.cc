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
  ones.reserve(Count());
  ForEachOne([&](int unit) { ones.push_back(unit); });
  return ones;
}

bool Mask::Precedes(const Mask& other) const {
  for (int index = 0; index < std::ssize(words_); ++index) {
    const std::uint64_t differing = words_[index] ^ other.words_[index];
    if (differing != 0) return (words_[index] >> std::countr_zero(differing) & 1) != 0;
  }
  return false;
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
