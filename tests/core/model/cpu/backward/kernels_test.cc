// Each kernel of the backward pass, against its definition in float64.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include <gtest/gtest.h>

#include "core/base/random.h"
#include "core/model/cpu/backward/linear.h"
#include "core/model/cpu/backward/matrix_product.h"
#include "tests/core/model/cpu/backward/kernel_sets.h"

namespace pith::model::cpu {
namespace {

std::vector<float> Noise(Random& random, int count) {
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(2 * random.Uniform() - 1);
  return values;
}

// The derivative of `function` in one entry of `point`, by central differences.
template <typename Function>
double SlopeIn(Function function, const std::vector<float>& point, int entry) {
  constexpr double kStep = 1e-6;
  std::vector<double> moved(point.begin(), point.end());
  moved[entry] += kStep;
  const double above = function(moved);
  moved[entry] -= 2 * kStep;
  return (above - function(moved)) / (2 * kStep);
}

class GradientKernelsTest : public ::testing::TestWithParam<testing::KernelSet> {
 protected:
  void SetUp() override {
    if (GetParam().forward == nullptr) GTEST_SKIP() << "Pith has no kernels for this processor.";
  }
  static const GradientKernels& kernels() { return *GetParam().backward; }
  static int Padded(int length) { return RoundUp(length, GetParam().forward->panel_width); }
};
INSTANTIATE_TEST_SUITE_P(Each, GradientKernelsTest,
                         ::testing::Values(testing::NativeKernels(), testing::WideKernels()),
                         [](const auto& each) { return each.param.name; });

TEST_P(GradientKernelsTest, ATransposedProductOfAnyShapeEqualsThePlainSumsAndStaysInItsPanels) {
  Random random(0);
  for (int trial = 0; trial < 30; ++trial) {
    const int rows = trial == 0 ? 401 : 1 + random.Below(20);
    const int outputs = 1 + random.Below(trial % 4 == 1 ? 900 : 40);
    const int inputs = trial == 2 ? 803 : 1 + random.Below(70);
    const bool add = trial % 3 == 0;
    const int stride = Padded(inputs) + 1;
    const auto weight = Noise(random, outputs * inputs);
    const auto in = Noise(random, rows * outputs);
    const auto before = Noise(random, rows * stride);
    std::vector<float> out = before;
    ApplyTransposed(
        kernels(), PackedLinear(*GetParam().forward, weight, Noise(random, outputs)),
        {.rows = rows, .in = {in.data(), outputs}, .out = {out.data(), stride}, .add = add});

    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < inputs; ++column) {
        double sum = add ? before[row * stride + column] : 0;
        for (int k = 0; k < outputs; ++k) {
          sum += double{in[row * outputs + k]} * weight[k * inputs + column];
        }
        ASSERT_NEAR(out[row * stride + column], sum, 1e-4)
            << rows << "x" << outputs << "x" << inputs;
      }
      ASSERT_EQ(out[(row + 1) * stride - 1], before[(row + 1) * stride - 1]);
    }
  }
}

float At(const Factor& factor, int row, int column) {
  return *(factor.transposed ? From(factor.rows, column, row) : From(factor.rows, row, column))
              .data;
}

TEST(MatrixProductTest, AnyShapeWithEitherFactorTransposedEqualsThePlainSumsOnAnyThreads) {
  const Kernels* const kernels = BestKernels();
  if (kernels == nullptr) GTEST_SKIP() << "Pith has no kernels for this processor.";
  Random random(0);
  for (int trial = 0; trial < 40; ++trial) {
    const int rows = 1 + random.Below(trial % 5 == 0 ? 300 : 20);
    const int depth = 1 + random.Below(trial % 5 == 1 ? 1500 : 40);
    const int columns = 1 + random.Below(trial % 5 == 2 ? 500 : 70);
    const bool turn_left = trial % 2 == 1;
    const bool turn_right = trial % 4 >= 2;
    const auto left = Noise(random, rows * depth);
    const auto right = Noise(random, depth * columns);
    const auto bias = Noise(random, columns);
    std::vector<float> out = Noise(random, rows * columns);
    const MatrixProduct product{.rows = rows,
                                .depth = depth,
                                .columns = columns,
                                .left = {{left.data(), turn_left ? rows : depth}, turn_left},
                                .right = {{right.data(), turn_right ? depth : columns}, turn_right},
                                .bias = trial % 3 == 0 ? nullptr : bias.data(),
                                .out = {out.data(), columns}};
    MultiplyMatrices(*kernels, product, /*threads=*/1);
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; ++column) {
        double sum = product.bias == nullptr ? 0 : bias[column];
        for (int k = 0; k < depth; ++k)
          sum += double{At(product.left, row, k)} * At(product.right, k, column);
        ASSERT_NEAR(out[row * columns + column], sum, 1e-4)
            << rows << "x" << depth << "x" << columns;
      }
    }
    const std::vector<float> on_one_thread = out;
    MultiplyMatrices(*kernels, product, /*threads=*/3);
    ASSERT_EQ(out, on_one_thread);
  }
}

double Activated(Activation activation, double x) {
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

TEST_P(GradientKernelsTest, ActivationsAndTheirSlopesEqualTheirDefinitionsWithAndWithoutAGate) {
  std::vector<float> xs = {-1e4, 1e4, -200, 200};
  for (int step = -601; step <= 601; step += 2) xs.push_back(static_cast<float>(step) / 50);
  const int length = static_cast<int>(xs.size());
  Random random(1);
  const auto factors = Noise(random, length);
  for (const Activation activation : {Activation::kGelu, Activation::kGeluTanh, Activation::kRelu,
                                      Activation::kSilu, Activation::kTanh}) {
    const auto exact = [&](const std::vector<double>& x) { return Activated(activation, x[0]); };
    for (const bool gated : {false, true}) {
      std::vector<float> values = xs;
      std::vector<float> gates = factors;
      std::vector<float> slopes(length);
      kernels().activate(activation, length, values.data(), slopes.data(),
                         gated ? gates.data() : nullptr);
      for (int i = 0; i < length; ++i) {
        const double value = exact({xs[i]});
        const double gate = gated ? factors[i] : 1;
        ASSERT_NEAR(values[i], value * gate, 5e-7 * (1 + std::abs(value))) << xs[i];
        ASSERT_NEAR(slopes[i], SlopeIn(exact, {xs[i]}, 0) * gate, 5e-6) << xs[i];
        ASSERT_NEAR(gates[i], gated ? value : factors[i], 5e-7 * (1 + std::abs(value))) << xs[i];
      }
    }
  }
}

TEST_P(GradientKernelsTest, LayerNormsGradientEqualsFiniteDifferencesAtEveryWidth) {
  constexpr float kEpsilon = 0.01F;
  Random random(2);
  for (int width = 2; width < 40; ++width) {
    const auto input = Noise(random, width);
    const auto weight = Noise(random, width);
    const auto d_output = Noise(random, width);
    const auto objective = [&](const std::vector<double>& x) {
      double mean = 0;
      double square = 0;
      for (const double value : x) {
        mean += value / width;
        square += value * value / width;
      }
      double sum = 0;
      for (int i = 0; i < width; ++i) sum += (x[i] - mean) * weight[i] * d_output[i];
      return sum / std::sqrt(square - mean * mean + kEpsilon);
    };
    std::vector<float> d_row = d_output;
    kernels().reverse_normalize({width, weight.data(), nullptr, kEpsilon}, input.data(),
                                d_row.data());
    for (int i = 0; i < width; ++i) ASSERT_NEAR(d_row[i], SlopeIn(objective, input, i), 5e-6);
  }
}

TEST_P(GradientKernelsTest, SoftmaxsGradientsEqualFiniteDifferencesEvenAtRemovedKeys) {
  constexpr float kScale = 1.5;
  Random random(3);
  for (int length = 1; length < 40; ++length) {
    const int padded = Padded(length);
    const auto d_weights = Noise(random, padded);
    // The scores, then `keep`, then the factors on attention.
    std::vector<float> point = Noise(random, padded);
    point.resize(std::size_t{3} * padded, 1);
    float* const keep = &point[padded];
    for (int key = 1; key < length; ++key) keep[key] = static_cast<float>(random.Below(3)) / 2;
    const auto objective = [&](const std::vector<double>& x) {
      double sum = 0;
      double total = 0;
      for (int key = 0; key < length; ++key) {
        const double weight = x[padded + key] * std::exp(kScale * x[key]);
        sum += weight * x[2 * padded + key] * d_weights[key];
        total += weight;
      }
      return sum / total;
    };

    std::vector<float> shares = point;
    std::vector<float> weights(padded);
    const MaskedSoftmax row{length, kScale, keep, shares.data(), weights.data()};
    ASSERT_TRUE(kernels().softmax(row));
    std::vector<float> gradients = d_weights;
    gradients.resize(point.size());
    kernels().reverse_softmax(row, gradients.data(), &gradients[padded],
                              &gradients[std::size_t{2} * padded]);
    for (int i = 0; i < std::ssize(point); ++i) {
      if (i % padded >= length) continue;
      const double slope = SlopeIn(objective, point, i);
      ASSERT_NEAR(gradients[i], slope, 2e-6 * (1 + std::abs(slope))) << length << " keys, " << i;
    }
  }
}

TEST_P(GradientKernelsTest, ARemovedKeyThatScoresFarHigherLeavesTheKeptOnesTheirWeight) {
  std::vector<float> keep(Padded(3));
  std::vector<float> shares(keep.size());
  std::vector<float> weights(keep.size());
  const MaskedSoftmax row{3, 1, keep.data(), shares.data(), weights.data()};
  shares[1] = 1e4;
  EXPECT_FALSE(kernels().softmax(row));
  keep[0] = keep[2] = 1;
  ASSERT_TRUE(kernels().softmax(row));
  weights.resize(3);
  EXPECT_EQ(weights, (std::vector<float>{0.5, 0, 0.5}));
  EXPECT_TRUE(std::isfinite(shares[1]));
}

TEST_P(GradientKernelsTest, AKeptKeysNaNIsNotTakenForAnEmptyWindow) {
  constexpr int kLength = 40;
  for (int key = 0; key < kLength; ++key) {
    std::vector<float> keep(Padded(kLength));
    std::vector<float> shares(keep.size());
    std::vector<float> weights(keep.size());
    keep[key] = 1;
    shares[key] = NAN;
    ASSERT_TRUE(kernels().softmax({kLength, 1, keep.data(), shares.data(), weights.data()}));
    ASSERT_TRUE(std::isnan(weights[key])) << key;
  }
}

}  // namespace
}  // namespace pith::model::cpu
