#include <cmath>
#include <limits>
#include <numbers>
#include <vector>

#include <gtest/gtest.h>

#include "core/base/random.h"
#include "core/model/cpu/encoder.h"
#include "core/model/cpu/vector_kernels.h"

namespace pith::model::cpu {
namespace {

// The AVX-512 kernels' shape, in whatever instructions this file is compiled for.
struct SixteenLanes {
  using Floats = float __attribute__((vector_size(64)));
  using Ints = unsigned __attribute__((vector_size(64)));
  static constexpr const char* kName = "SixteenLanes";
  static constexpr int kTileRows = 8;
};
constexpr Kernels kSixteenLanes = VectorKernels<SixteenLanes>::Table();

std::vector<float> Noise(Random& random, int count) {
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(2 * random.Uniform() - 1);
  return values;
}

class KernelsTest : public ::testing::TestWithParam<const Kernels*> {
 protected:
  void SetUp() override {
    if (GetParam() == nullptr) GTEST_SKIP() << "Pith has no kernels for this processor.";
  }
};
INSTANTIATE_TEST_SUITE_P(Each, KernelsTest, ::testing::Values(BestKernels(), &kSixteenLanes),
                         [](const auto& each) { return each.index == 0 ? "Native" : "Wide"; });

TEST_P(KernelsTest, AProductOfAnyShapeEqualsThePlainSumsAndWritesNothingElse) {
  Random random(0);
  for (int trial = 0; trial < 40; ++trial) {
    const int rows = 1 + random.Below(trial == 0 ? 400 : 20);
    const int depth = 1 + random.Below(trial % 4 == 1 ? 900 : 40);
    const int columns = 1 + random.Below(trial == 2 ? 900 : 70);
    const auto in = Noise(random, rows * depth);
    const auto weight = Noise(random, columns * depth);
    const auto bias = Noise(random, columns);
    const auto residual = Noise(random, rows * columns);
    constexpr float kUntouched = 1e9;
    const std::size_t stride = columns + 1;
    std::vector<float> out(rows * stride, kUntouched);
    const PackedLinear linear(*GetParam(), weight, bias);
    linear.Apply({.rows = rows,
                  .in = {in.data(), depth},
                  .out = {out.data(), columns + 1},
                  .residual = {residual.data(), columns}});

    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; ++column) {
        double sum = double{bias[column]} + residual[row * columns + column];
        for (int k = 0; k < depth; ++k)
          sum += double{in[row * depth + k]} * weight[column * depth + k];
        ASSERT_NEAR(out[row * stride + column], sum, 1e-4)
            << rows << "x" << depth << "x" << columns;
      }
      ASSERT_EQ(out[row * stride + columns], kUntouched);
    }
    std::vector<float> unpacked(weight.size());
    linear.Unpack(unpacked.data());
    EXPECT_EQ(unpacked, weight);
  }
}

double Exact(Activation activation, double x) {
  switch (activation) {
    case Activation::kGelu:
      return x * std::erfc(-x / std::numbers::sqrt2) / 2;
    case Activation::kGeluTanh:
      return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
    case Activation::kRelu:
      return std::max(x, 0.0);
    case Activation::kSilu:
      return x / (1 + std::exp(-x));
    case Activation::kTanh:
      break;
  }
  return std::tanh(x);
}

TEST_P(KernelsTest, ActivationsEqualTheirDefinitionsAndKeepNaN) {
  std::vector<float> xs = {-1e6, 1e6, -200, 200};
  for (int step = -1200; step <= 1200; ++step) xs.push_back(static_cast<float>(step) / 100);
  xs.push_back(std::numeric_limits<float>::quiet_NaN());
  const PackedLinear biases(*GetParam(), std::vector<float>(xs.size(), 0), xs);
  for (const Activation activation : {Activation::kGelu, Activation::kGeluTanh, Activation::kRelu,
                                      Activation::kSilu, Activation::kTanh}) {
    const float zero = 0;
    std::vector<float> out(xs.size());
    biases.Apply({.rows = 1, .in = {&zero}, .out = {out.data()}, .activation = &activation});
    for (std::size_t i = 0; i + 1 < xs.size(); ++i) {
      const double exact = Exact(activation, xs[i]);
      ASSERT_NEAR(out[i], exact, 5e-7 * (1 + std::abs(exact))) << xs[i];
    }
    EXPECT_TRUE(std::isnan(out.back()));
  }
}

TEST_P(KernelsTest, SoftmaxAndLayerNormEqualTheirDefinitionsAtEveryLength) {
  Random random(1);
  for (int length = 2; length < 70; ++length) {
    const auto x = Noise(random, length);
    const auto weight = Noise(random, length);
    const auto bias = Noise(random, length);
    const float scale = length % 2 == 0 ? 1 : 300;
    double partition = 0;
    double mean = 0;
    double square = 0;
    for (const double value : x) {
      partition += std::exp(scale * value);
      mean += value / length;
      square += value * value / length;
    }
    std::vector<float> shares = x;
    shares.resize(RoundUp(length, GetParam()->panel_width));
    GetParam()->softmax(shares.data(), length, scale);
    std::vector<float> normal = x;
    GetParam()->normalize({length, weight.data(), bias.data(), 0.01F}, normal.data());
    for (int i = 0; i < length; ++i) {
      EXPECT_NEAR(shares[i], std::exp(scale * double{x[i]}) / partition, 1e-6);
      EXPECT_NEAR(normal[i],
                  (x[i] - mean) / std::sqrt(square - mean * mean + 0.01) * weight[i] + bias[i],
                  1e-6);
    }
  }
}

TEST_P(KernelsTest, ARowsResultDependsOnNeitherThreadsNorBatchmates) {
  constexpr int kHidden = 24;
  Random random(2);
  const auto linear = [&](int outputs, int inputs) {
    return PackedLinear(*GetParam(), Noise(random, outputs * inputs), Noise(random, outputs));
  };
  const auto norm = [&] { return NormWeights{Noise(random, kHidden), Noise(random, kHidden)}; };
  Encoder encoder{GetParam(), {.hidden = kHidden, .layers = 2, .heads = 2, .intermediate = 40}};
  for (int layer = 0; layer < encoder.config.layers; ++layer) {
    encoder.layers.push_back({linear(kHidden, kHidden), linear(2 * kHidden, kHidden),
                              linear(kHidden, kHidden), norm(), linear(40, kHidden),
                              linear(kHidden, 40), norm()});
  }
  const auto embeddings = Noise(random, 60 * kHidden);
  const auto last_row = [&](std::initializer_list<int> lengths, int threads) {
    schedule::Batch batch{.ids = std::vector(60, 0)};
    for (const int length : lengths) {
      for (int token = 0; token < length; ++token) batch.tokens.push_back(token);
      batch.row_starts.push_back(static_cast<int>(batch.tokens.size()));
    }
    std::vector<float> out(lengths.size() * kHidden);
    encoder.Run(batch, embeddings.data(), out.data(), threads);
    return std::vector(out.end() - kHidden, out.end());
  };
  EXPECT_EQ(last_row({1, 7, 50, 55, 60}, 3), last_row({60}, 1));
  EXPECT_NE(last_row({59}, 1), last_row({60}, 1));
}

}  // namespace
}  // namespace pith::model::cpu
