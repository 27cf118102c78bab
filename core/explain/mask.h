#pragma once

#include <bit>
#include <cstdint>
#include <span>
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

  // Unit u is bit u % 64 of word u / 64.
  std::span<const std::uint64_t> words() const { return words_; }

  Mask operator~() const;

  // The number of ones.
  int Count() const;
  // The positions of the ones, in rising order.
  std::vector<int> Ones() const;
  template <typename Visit>
  void ForEachOne(Visit visit) const {
    for (int index = 0; index < std::ssize(words_); ++index) {
      for (std::uint64_t word = words_[index]; word != 0; word &= word - 1) {
        visit(index * kWordBits + std::countr_zero(word));
      }
    }
  }
  // The position of the `n`th bit, from 0, that equals `value`. There must be one.
  int Select(bool value, int n) const;

  // Whether the first bit that differs from `other`'s is 1 here. Between sets of one size, that is
  // the lexicographic order of their Ones().
  bool Precedes(const Mask& other) const;

  friend bool operator==(const Mask&, const Mask&) = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash state, const Mask& mask) {
    return Hash::combine_contiguous(std::move(state), mask.words_.data(), mask.words_.size());
  }

 private:
  static constexpr int kWordBits = 64;

  explicit Mask(int size) : words_((size + kWordBits - 1) / kWordBits, 0), size_(size) {}
  static std::uint64_t Bit(int unit) { return std::uint64_t{1} << (unit % kWordBits); }

  absl::InlinedVector<std::uint64_t, 8> words_;  // Bits past size_ are always 0.
  int size_ = 0;
};

}  // namespace pith::explain
