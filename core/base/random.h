#pragma once

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <numbers>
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

  // Uniform on (0, 1), never either end.
  double Uniform() { return (static_cast<double>(engine_() >> 12) + 0.5) * 0x1p-52; }

  // The standard normal and Gumbel distributions. Their last bits depend on the maths library.
  double Normal() {
    const double radius = std::sqrt(-2 * std::log(Uniform()));
    return radius * std::cos(2 * std::numbers::pi * Uniform());
  }
  double Gumbel() { return -std::log(-std::log(Uniform())); }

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
