// The body of the gradients' kernels, for the instruction set `Isa`. Mind the rules in
// vector_math.h.
#pragma once

#include "core/model/cpu/backward/kernels.h"
#include "core/model/cpu/backward/vector_transpose.h"
#include "core/model/cpu/vector_math.h"

namespace pith::model::cpu {

template <typename Isa>
class VectorGradientKernels : VectorMath<Isa> {
  using Math = VectorMath<Isa>;
  using Floats = typename Isa::Floats;
  using Math::kLanes, Math::Load, Math::Splat, Math::Store, Math::Sum;

  // Up to kLanes values of a list from `first` on. The other lanes read as 0, and are not written.
  struct Part {
    int first;
    int count;

    Floats Of(const float* list) const {
      if (count == kLanes) return Load(list + first);
      Floats vector{};
      for (int lane = 0; lane < count; ++lane) vector[lane] = list[first + lane];
      return vector;
    }
    void Write(Floats vector, float* list) const {
      if (count == kLanes) return Store(vector, list + first);
      for (int lane = 0; lane < count; ++lane) list[first + lane] = vector[lane];
    }
    Floats Trim(Floats vector) const {
      for (int lane = count; lane < kLanes; ++lane) vector[lane] = 0;
      return vector;
    }
  };

  template <typename Visit>
  [[gnu::always_inline]] static void ForEachPart(int length, Visit visit) {
    int first = 0;
    for (; first + kLanes <= length; first += kLanes) visit(Part{first, kLanes});
    if (first < length) visit(Part{first, length - first});
  }

  [[gnu::always_inline]] static Floats Slope(Activation activation, Floats x) {
    switch (activation) {
      case Activation::kGelu:
        return Math::NormalCdf(x) + x * 0.39894228F * Math::Exp(x * x * -0.5F);  // 1 / sqrt(2 pi)
      case Activation::kGeluTanh: {
        const Floats gate = Math::Sigmoid((x + x * x * x * 0.044715F) * 1.59576912F);
        return gate + gate * (1.0F - gate) * x * (x * x * (3 * 0.044715F) + 1.0F) * 1.59576912F;
      }
      case Activation::kRelu:
        return x > 0.0F ? Splat(1) : Floats{};
      case Activation::kSilu: {
        const Floats gate = Math::Sigmoid(x);
        return gate + gate * (1.0F - gate) * x;
      }
      case Activation::kTanh: {
        const Floats gate = Math::Sigmoid(x * 2.0F);
        return gate * (1.0F - gate) * 4.0F;
      }
    }
    return x;
  }

  [[gnu::flatten]] static void Activate(Activation activation, int length, float* values,
                                        float* slopes, float* gates) {
    ForEachPart(length, [&](Part part) {
      const Floats x = part.Of(values);
      const Floats activated = Math::Activate(activation, x);
      const Floats slope = Slope(activation, x);
      const Floats gate = gates != nullptr ? part.Of(gates) : Splat(1);
      part.Write(activated * gate, values);
      part.Write(slope * gate, slopes);
      if (gates != nullptr) part.Write(activated, gates);
    });
  }

  [[gnu::flatten]] static void ReverseNormalize(const Norm& norm, const float* input,
                                                float* d_row) {
    const auto mean_of = [&](auto term) {
      Floats sums{};
      ForEachPart(norm.width, [&](Part part) { sums += part.Trim(term(part)); });
      return Sum(sums) / static_cast<float>(norm.width);
    };
    const float mean = norm.subtracts_mean ? mean_of([&](Part part) { return part.Of(input); }) : 0;
    const auto centred = [&](Part part) { return part.Of(input) - mean; };
    const auto d_normal = [&](Part part) { return part.Of(d_row) * part.Of(norm.weight); };
    const float variance =
        mean_of([&](Part part) { return centred(part) * centred(part); }) + norm.epsilon;
    const float scale = 1 / __builtin_sqrtf(variance);
    // What is left of the gradient without its parts along the mean and along the input itself.
    const float d_mean = norm.subtracts_mean ? mean_of(d_normal) : 0;
    const float along =
        mean_of([&](Part part) { return d_normal(part) * centred(part); }) / variance;
    ForEachPart(norm.width, [&](Part part) {
      part.Write((d_normal(part) - d_mean - centred(part) * along) * scale, d_row);
    });
  }

  static bool Softmax(const MaskedSoftmax& row) {
    // As in passes/masked_ops.cc: the highest kept score is the origin, and a removed key's
    // exponent is capped so that zero times it is still zero.
    constexpr float kMaxExponent = 60;
    constexpr float kLowest = -__builtin_inff();
    const auto [length, scale, keep, shares, weights] = row;
    for (int i = length; i % kLanes != 0; ++i) shares[i] = kLowest;
    Floats maxima = Splat(kLowest);
    for (int i = 0; i < length; i += kLanes) {
      maxima = Math::Max(maxima, Load(keep + i) == 0.0F ? Splat(kLowest) : Load(shares + i));
    }
    float highest = maxima[0];
    for (int lane = 1; lane < kLanes; ++lane) {
      highest = maxima[lane] > highest ? maxima[lane] : highest;
    }
    // The maximum may have passed over a NaN, which must reach the results.
    for (int i = 0; highest == kLowest && i < length; ++i) {
      if (keep[i] != 0) highest = shares[i];
    }
    if (highest == kLowest) return false;

    Floats totals{};
    for (int i = 0; i < length; i += kLanes) {
      const Floats exponent = (Load(shares + i) - highest) * scale;
      const Floats share = Math::Exp(exponent > kMaxExponent ? Splat(kMaxExponent) : exponent);
      Store(share, shares + i);
      totals += share * Load(keep + i);
    }
    const float inverse = 1 / Sum(totals);
    for (int i = 0; i < length; i += kLanes) {
      const Floats share = Load(shares + i) * inverse;
      Store(share, shares + i);
      Store(share * Load(keep + i), weights + i);
    }
    return true;
  }

  static void ReverseSoftmax(const MaskedSoftmax& row, float* d_weights, float* d_keep,
                             float* d_attention) {
    const auto [length, scale, keep, shares, weights] = row;
    Floats sums{};
    for (int i = 0; i < length; i += kLanes) {
      const Floats weighted = Load(weights + i) * Load(d_weights + i);
      Store(Load(d_attention + i) + weighted, d_attention + i);
      sums += weighted;
    }
    const float mean = Sum(sums);
    for (int i = 0; i < length; i += kLanes) {
      const Floats excess = Load(d_weights + i) - mean;
      Store(Load(d_keep + i) + Load(shares + i) * excess, d_keep + i);
      Store(Load(weights + i) * excess * scale, d_weights + i);
    }
  }

 public:
  static constexpr GradientKernels Table() {
    using Transposes = VectorTranspose<Isa>;
    return {.panel_width = Transposes::kPanelWidth,
            .multiply_transposed = &Transposes::Multiply,
            .transpose = &Transposes::Transpose,
            .activate = &Activate,
            .reverse_normalize = &ReverseNormalize,
            .softmax = &Softmax,
            .reverse_softmax = &ReverseSoftmax};
  }
};

}  // namespace pith::model::cpu
