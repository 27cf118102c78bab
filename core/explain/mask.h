#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include <absl/container/inlined_vector.h>

namespace pith::explain {

// One bit per maskable unit of an input. As a mask, 1 keeps the unit and 0 removes it. As an
// explanation, 1 marks a member of the set. Up to 512 units need no allocation.
class Mask {
 public:
  Mask() = default;
  static Mask None(int size) { return Mask(size); }
  static Mask All(int size) { return ~Mask(size); }

  int size() const { return size_; }
  bool operator[](int unit) const { return (words_[unit / kWordBits] & Bit(unit)) != 0; }
  void Set(int unit) { words_[unit / kWordBits] |= Bit(unit); }
  void Flip(int unit) { words_[unit / kWordBits] ^= Bit(unit); }

  Mask operator~() const;

  // The number of ones.
  int Count() const;
  // The positions of the ones, in rising order.
  std::vector<int> Ones() const;
  // The position of the `n`th bit, from 0, that equals `value`. There must be one.
  int Select(bool value, int n) const;

  friend bool operator==(const Mask&, const Mask&) = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash state, const Mask& mask) {
    return Hash::combine(std::move(state), mask.words_);
  }

 private:
  static constexpr int kWordBits = 64;

  explicit Mask(int size) : words_((size + kWordBits - 1) / kWordBits, 0), size_(size) {}
  static std::uint64_t Bit(int unit) { return std::uint64_t{1} << (unit % kWordBits); }

  absl::InlinedVector<std::uint64_t, 8> words_;  // Bits past size_ are always 0.
  int size_ = 0;
};

}  // namespace pith::explain
