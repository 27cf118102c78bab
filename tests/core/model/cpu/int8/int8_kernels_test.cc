#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "core/base/random.h"
#include "core/model/cpu/int8/draft.h"
#include "core/model/cpu/int8/linear.h"
#include "core/model/cpu/int8/vector_kernels.h"

namespace pith::model::cpu::int8 {
namespace {

// The shapes of the VNNI kernels, with vpdpbusd in whatever instructions this file is compiled for.
template <typename Shape>
struct EmulatedVnni : Shape {
  using Ints = typename Shape::Ints;
  static constexpr bool kSumsInHalves = false;

  [[gnu::noinline]] static Ints MultiplyAdd(Ints sums, Ints in, Ints weights) {
    for (std::size_t lane = 0; lane < sizeof(Ints) / 4; ++lane) {
      for (int shift = 0; shift < 32; shift += 8) {
        sums[lane] += static_cast<std::uint8_t>(in[lane] >> shift) *
                      static_cast<std::int8_t>(weights[lane] >> shift);
      }
    }
    return sums;
  }
};
struct EightLanes {
  using Floats = float __attribute__((vector_size(32)));
  using Ints = unsigned __attribute__((vector_size(32)));
  using SignedInts = int __attribute__((vector_size(32)));
  static constexpr const char* kName = "Emulated AVX-VNNI";
  static constexpr int kTileRows = 6;
};
struct SixteenLanes {
  using Floats = float __attribute__((vector_size(64)));
  using Ints = unsigned __attribute__((vector_size(64)));
  using SignedInts = int __attribute__((vector_size(64)));
  static constexpr const char* kName = "Emulated AVX-512 VNNI";
  static constexpr int kTileRows = 7;
};
constexpr Kernels kEmulatedAvxVnni = VectorKernels<EmulatedVnni<EightLanes>>::Table();
constexpr Kernels kEmulatedAvx512Vnni = VectorKernels<EmulatedVnni<SixteenLanes>>::Table();

std::vector<const Kernels*> KernelsUnderTest() {
  std::vector<const Kernels*> kernels = SupportedKernels();
  kernels.insert(kernels.end(), {&kEmulatedAvxVnni, &kEmulatedAvx512Vnni});
  return kernels;
}

std::vector<float> Noise(Random& random, int count) {
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random.Normal());
  return values;
}

class Int8KernelsTest : public ::testing::TestWithParam<const Kernels*> {
 protected:
  static std::vector<float> Multiply(const std::vector<float>& in, const std::vector<float>& weight,
                                     int depth, const Activation* activation = nullptr) {
    const int rows = static_cast<int>(in.size()) / depth;
    const int columns = static_cast<int>(weight.size()) / depth;
    const Linear linear(*GetParam(), weight, std::vector<float>(columns));
    QuantizedInputs scratch;
    linear.Reserve(rows, scratch);
    std::vector<float> out(rows * columns);
    linear.Apply({.rows = rows,
                  .in = {in.data(), depth},
                  .out = {out.data(), columns},
                  .activation = activation},
                 scratch);
    return out;
  }
};
INSTANTIATE_TEST_SUITE_P(Each, Int8KernelsTest, ::testing::ValuesIn(KernelsUnderTest()),
                         [](const auto& each) {
                           std::string name = each.param->name;
                           std::erase_if(name, [](char c) { return c == ' ' || c == '-'; });
                           return name;
                         });

// Whole numbers from -20 to 20, with `peak` at the start of each run. That sets the scale, so that
// quantising changes nothing.
std::vector<float> WholeNumbers(Random& random, int rows, int depth, float peak) {
  std::vector<float> values(rows * depth);
  for (int i = 0; i < rows * depth; ++i) {
    const int place = i % depth % kRunDepth;
    values[i] = place == 0 ? peak : place == kRunWords ? 0 : random.Below(41) - 20.0F;
  }
  return values;
}

TEST_P(Int8KernelsTest, AProductOfAnyShapeEqualsTheIntegerSumsAndWritesNothingElse) {
  Random random(0);
  for (int trial = 0; trial < 40; ++trial) {
    const int rows = 1 + (trial == 0 ? 300 : random.Below(26));
    const int depth = 1 + random.Below(trial % 4 == 1 ? 900 : 140);
    const int columns = 1 + (trial == 2 ? 800 : random.Below(70));
    const auto in = WholeNumbers(random, rows, depth, -127);
    const auto weight = WholeNumbers(random, columns, depth, 127);
    const auto bias = Noise(random, columns);
    const auto residual = Noise(random, rows * columns);
    constexpr float kUntouched = 1e9;
    const std::ptrdiff_t stride = columns + 1;
    std::vector<float> out(rows * stride, kUntouched);
    const Linear linear(*GetParam(), weight, bias);
    QuantizedInputs scratch;
    linear.Reserve(rows, scratch);
    linear.Apply({.rows = rows,
                  .in = {in.data(), depth},
                  .out = {out.data(), stride},
                  .residual = {residual.data(), columns}},
                 scratch);

    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; ++column) {
        int sum = 0;
        for (int k = 0; k < depth; ++k) {
          sum += static_cast<int>(in[row * depth + k] * weight[column * depth + k]);
        }
        ASSERT_NEAR(out[row * stride + column],
                    sum + bias[column] + residual[row * columns + column], 0.2)
            << rows << "x" << depth << "x" << columns;
      }
      ASSERT_EQ(out[row * stride + columns], kUntouched);
    }
  }
}

// Each vector meets itself and its negation, where the Cauchy-Schwarz inequality is tight. Sums
// that saturated or wrapped would be far off.
TEST_P(Int8KernelsTest, NoSumOverflowsWhenInputsAndWeightsAlign) {
  constexpr int kDepth = 2 * kRunDepth;
  Random random(1);
  std::vector<float> vectors;
  for (int count = 1; count <= kGroupDepth; ++count) {
    for (const bool mixed_signs : {false, true}) {
      // `count` equal magnitudes in each group, which fill the halves of words first.
      std::vector<float> vector(kDepth);
      for (int i = 0; i < kDepth; ++i) {
        const int order = i % kRunWords * 2 + i % kGroupDepth / kRunWords;
        if (order < count) vector[i] = mixed_signs && random.Below(2) == 0 ? -1 : 1;
      }
      vectors.insert(vectors.end(), vector.begin(), vector.end());
      for (const float value : vector) vectors.push_back(-value);
    }
  }
  const std::vector<float> out = Multiply(vectors, vectors, kDepth);
  const std::size_t count = vectors.size() / kDepth;
  for (std::size_t i = 0; i < out.size(); ++i) {
    double sum = 0;
    for (int k = 0; k < kDepth; ++k) {
      sum += vectors[i / count * kDepth + k] * vectors[i % count * kDepth + k];
    }
    // Magnitudes are rounded to at least 31, so each is within 1 part in 62.
    ASSERT_NEAR(out[i], sum, std::abs(sum) * 0.033 + 1e-4) << i / count << ", " << i % count;
  }
}

TEST_P(Int8KernelsTest, TheErrorIsSmallAtAnyMagnitudeAndAnOutlierSpoilsOnlyItsRun) {
  constexpr int kDepth = 384;
  constexpr int kColumns = 200;
  Random random(2);
  std::vector<float> weight = Noise(random, kColumns * kDepth);
  for (int column = 0; column < kColumns; ++column) {
    std::fill_n(&weight[column * kDepth], kRunDepth, 0);
  }
  for (const float magnitude : {1e-9F, 1.0F, 1e9F}) {
    std::vector<float> in = Noise(random, kDepth);
    in[5] = 1e4;
    for (float& value : in) value *= magnitude;
    const std::vector<float> out = Multiply(in, weight, kDepth);
    double error = 0;
    double size = 0;
    for (int column = 0; column < kColumns; ++column) {
      double sum = 0;
      for (int k = 0; k < kDepth; ++k) sum += double{in[k]} * weight[column * kDepth + k];
      error += std::pow(out[column] - sum, 2);
      size += sum * sum;
    }
    EXPECT_LT(std::sqrt(error / size), 0.02) << magnitude;
  }
}

TEST_P(Int8KernelsTest, ZerosGiveZeroAndWhatIsNotFiniteSpoilsOnlyItsRowOrColumn) {
  constexpr int kDepth = 70;
  for (const float bad :
       {std::numeric_limits<float>::infinity(), std::numeric_limits<float>::quiet_NaN()}) {
    for (int place = 0; place < kDepth; ++place) {
      std::vector<float> vectors(2 * kDepth);
      vectors[place] = bad;
      const std::vector<float> out = Multiply(vectors, vectors, kDepth);
      ASSERT_TRUE(std::isnan(out[0]) && std::isnan(out[1]) && std::isnan(out[2])) << place;
      ASSERT_EQ(out[3], 0);
    }
  }
}

TEST_P(Int8KernelsTest, TheActivationFollowsTheProduct) {
  Random random(3);
  std::vector<float> in = Noise(random, 3 * 8);
  in[0] = 1000;
  const auto weight = Noise(random, 450 * 8);
  const Activation gelu = Activation::kGelu;
  const Activation relu = Activation::kRelu;
  const std::vector<float> before = Multiply(in, weight, 8);
  const std::vector<float> after_gelu = Multiply(in, weight, 8, &gelu);
  const std::vector<float> after_relu = Multiply(in, weight, 8, &relu);
  for (std::size_t i = 0; i < before.size(); ++i) {
    const double x = before[i];
    ASSERT_NEAR(after_gelu[i], x * std::erfc(-x / std::sqrt(2.0)) / 2, std::max(2.5e-4, 3e-5 * x));
    ASSERT_EQ(after_relu[i], std::max(x, 0.0));
  }
}

TEST_P(Int8KernelsTest, ADraftsRowDependsOnNeitherThreadsNorBatchmates) {
  if (BestKernels() == nullptr) GTEST_SKIP() << "Pith has no kernels for this processor.";
  constexpr int kHidden = 24;
  Random random(4);
  const auto linear = [&](int outputs, int inputs) {
    std::vector<float> weight = Noise(random, outputs * inputs);
    for (float& value : weight) value /= std::sqrt(static_cast<float>(inputs));
    return PackedLinear(*BestKernels(), weight, Noise(random, outputs));
  };
  const auto norm = [&] { return NormWeights{Noise(random, kHidden), Noise(random, kHidden)}; };
  Encoder exact{BestKernels(), {.hidden = kHidden, .layers = 2, .heads = 2, .intermediate = 72}};
  for (int layer = 0; layer < exact.config.layers; ++layer) {
    exact.layers.push_back({linear(kHidden, kHidden), linear(2 * kHidden, kHidden),
                            linear(kHidden, kHidden), norm(), linear(72, kHidden),
                            linear(kHidden, 72), norm()});
  }
  const Encoder draft = MakeDraft(exact, *GetParam());
  const auto embeddings = Noise(random, 60 * kHidden);
  const auto last_row = [&](std::initializer_list<int> lengths, int threads) {
    schedule::Batch batch{.ids = std::vector(60, 0)};
    for (const int length : lengths) {
      for (int token = 0; token < length; ++token) batch.tokens.push_back(token);
      batch.row_starts.push_back(static_cast<int>(batch.tokens.size()));
    }
    std::vector<float> out(lengths.size() * kHidden);
    draft.Run(batch, embeddings.data(), out.data(), threads);
    return std::vector(out.end() - kHidden, out.end());
  };
  EXPECT_EQ(last_row({1, 7, 50, 55, 60}, 3), last_row({60}, 1));
  EXPECT_NE(last_row({59}, 1), last_row({60}, 1));
}

}  // namespace
}  // namespace pith::model::cpu::int8
