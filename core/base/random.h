#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <span>
#include <utility>
#include <vector>

namespace pith {

// A random stream that is the same on every platform and in every process. The standard fixes the
// engine and its seeding but not its distributions or std::shuffle, so those are written here.
class Random {
 public:
  // Streams with one seed and different `stream` coordinates are independent.
  explicit Random(std::uint64_t seed, std::initializer_list<std::uint32_t> stream = {}) {
    std::vector<std::uint32_t> words = {static_cast<std::uint32_t>(seed),
                                        static_cast<std::uint32_t>(seed >> 32)};
    for (const std::uint32_t word : stream) words.push_back(word);
    std::seed_seq sequence(words.begin(), words.end());
    engine_.seed(sequence);
  }

  // Uniform on [0, n), for n > 0. The modulo's bias is below 2^-32.
  int Below(int n) { return static_cast<int>(engine_() % static_cast<std::uint64_t>(n)); }

  std::uint64_t Bits() { return engine_(); }

  // Moves a uniform sample of `count` items, in uniform order, to the front of `items`.
  template <typename T>
  void ShuffleFront(std::span<T> items, int count) {
    const int size = static_cast<int>(items.size());
    for (int i = 0; i < count; ++i) std::swap(items[i], items[i + Below(size - i)]);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace pith
