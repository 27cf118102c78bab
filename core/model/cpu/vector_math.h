// Arithmetic on vectors of floats, in the compiler's portable vector extension.
//
// A file that includes this is compiled for an instruction set that the processor may lack. If it
// shared an inline function with other files, the linker could give them all its copy. So it uses
// nothing from the standard library, and everything here is a template on `Isa`, a type local to
// that file, which has:
//   Floats, Ints   vectors of 32-bit lanes
//   kName, kTileRows
#pragma once

#include "core/model/spec/activation.h"

namespace pith::model::cpu {

template <typename Isa>
struct VectorMath {
  using Floats = typename Isa::Floats;
  using Ints = typename Isa::Ints;
  static constexpr int kLanes = sizeof(Floats) / sizeof(float);

  static int Min(int a, int b) { return a < b ? a : b; }
  static Floats Max(Floats a, Floats b) { return a > b ? a : b; }
  static Floats Splat(float value) { return value - Floats{}; }

  static Floats Load(const float* from) {
    Floats vector;
    __builtin_memcpy(&vector, from, sizeof(vector));
    return vector;
  }
  static void Store(Floats vector, float* to) { __builtin_memcpy(to, &vector, sizeof(vector)); }

  static float Sum(Floats vector) {
    float sum = 0;
    for (int lane = 0; lane < kLanes; ++lane) sum += vector[lane];
    return sum;
  }

  // For x <= 0, within two units in the last place. Below -80 it is 0, which keeps slow subnormal
  // numbers out of what follows. NaN stays NaN.
  static Floats Exp(Floats x) {
    // x = n ln 2 + r. Adding 1.5 * 2^23 rounds to a whole number, and leaves it in the low bits.
    constexpr float kRound = 12582912;
    const Floats shifted = x * 1.44269504F + kRound;
    const Floats n = shifted - kRound;
    const Floats r = x - n * 0.693359375F + n * 2.12194440e-4F;
    Floats series = Splat(1.0F / 5040);
    series = series * r + 1.0F / 720;
    series = series * r + 1.0F / 120;
    series = series * r + 1.0F / 24;
    series = series * r + 1.0F / 6;
    series = series * r + 0.5F;
    series = series * r + 1.0F;
    series = series * r + 1.0F;
    const Ints power_of_two = ((__builtin_bit_cast(Ints, shifted) + 127) & 255) << 23;
    return x < -80.0F ? Floats{} : series * __builtin_bit_cast(Floats, power_of_two);
  }

  static Floats Sigmoid(Floats x) {
    const Floats small = Exp(-Max(x, -x));
    return (x < 0.0F ? small : Splat(1)) / (small + 1.0F);
  }

  // The normal CDF, by Abramowitz and Stegun's formula 7.1.26: within 1e-7.
  static Floats NormalCdf(Floats x) {
    const Floats t = 1.0F / (Max(x, -x) * (0.3275911F * 0.70710678F) + 1.0F);
    Floats series = t * 1.061405429F - 1.453152027F;
    series = series * t + 1.421413741F;
    series = series * t - 0.284496736F;
    series = series * t + 0.254829592F;
    const Floats tail = series * t * 0.5F * Exp(x * x * -0.5F);
    return x < 0.0F ? tail : 1.0F - tail;
  }

  static Floats Activate(Activation activation, Floats x) {
    switch (activation) {
      case Activation::kGelu:
        return x * NormalCdf(x);
      case Activation::kGeluTanh:
        return x * Sigmoid((x + x * x * x * 0.044715F) * 1.59576912F);  // 2 sqrt(2 / pi)
      case Activation::kRelu:
        return Max(Floats{}, x);
      case Activation::kSilu:
        return x * Sigmoid(x);
      case Activation::kTanh:
        return Sigmoid(x * 2.0F) * 2.0F - 1.0F;
    }
    return x;
  }

  static void ActivateRow(Activation activation, float* row, int length) {
    int i = 0;
    for (; i + kLanes <= length; i += kLanes) Store(Activate(activation, Load(row + i)), row + i);
    for (; i < length; ++i) row[i] = Activate(activation, Splat(row[i]))[0];
  }
};

}  // namespace pith::model::cpu
