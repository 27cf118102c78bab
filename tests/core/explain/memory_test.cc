// Holds the estimates of host memory to what the searches really allocate.
#include "core/explain/memory.h"

#include <malloc.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>

#include <gtest/gtest.h>

#include "core/explain/why/why.h"
#include "tests/core/explain/fake_model.h"

namespace {

std::int64_t held_bytes = 0;
std::int64_t peak_bytes = 0;

void* Counted(void* block) {
  held_bytes += static_cast<std::int64_t>(malloc_usable_size(block));
  peak_bytes = std::max(peak_bytes, held_bytes);
  return block;
}

}  // namespace

// Eigen calls malloc() itself, so counting in operator new would miss the largest blocks.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {
void* __libc_malloc(std::size_t bytes);
void* __libc_calloc(std::size_t count, std::size_t bytes);
void* __libc_realloc(void* block, std::size_t bytes);
void __libc_free(void* block);

void* malloc(std::size_t bytes) noexcept { return Counted(__libc_malloc(bytes)); }
void* calloc(std::size_t count, std::size_t bytes) noexcept {
  return Counted(__libc_calloc(count, bytes));
}
void* realloc(void* block, std::size_t bytes) noexcept {
  held_bytes -= static_cast<std::int64_t>(malloc_usable_size(block));
  return Counted(__libc_realloc(block, bytes));
}
void free(void* block) noexcept {
  held_bytes -= static_cast<std::int64_t>(malloc_usable_size(block));
  __libc_free(block);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace pith::explain {
namespace {

// Like the scheduler, it keeps nothing of a round once that is over.
class ForgetfulEvaluator final : public Evaluator {
 public:
  explicit ForgetfulEvaluator(int units) : units_(units) {}

  void Evaluate(Round round, Done done) override {
    reply_ = [masks = std::move(round.masks), done = std::move(done)]() mutable {
      Logits logits;
      for (const Mask& mask : masks) logits.values.push_back(Output(mask));
      std::move(done)(std::move(logits));
    };
  }

  void Differentiate(GradientRound round, GradientsDone done) override {
    reply_ = [this, probes = std::move(round.probes), done = std::move(done)]() mutable {
      Gradients gradients;
      for (const Probe& probe : probes) {
        gradients.logits.values.push_back(Output(probe.mask));
        for (float& slope : gradients.by_unit.emplace_back(units_)) {
          slope = static_cast<float>(random_.Uniform());
        }
      }
      std::move(done)(std::move(gradients));
    };
  }

  void RunToEnd() {
    while (reply_) std::exchange(reply_, nullptr)();
  }

 private:
  // Positive only for large sets, and noisy.
  static float Output(const Mask& mask) {
    const auto noise = static_cast<float>(mask.words().front() % 7) / 7;
    return 8 * static_cast<float>(mask.Count()) / mask.size() - 4.5F + noise;
  }

  int units_;
  Random random_{0};
  absl::AnyInvocable<void()> reply_;
};

template <typename Start>
std::int64_t PeakOf(int units, Start start) {
  const auto evaluator = std::make_shared<ForgetfulEvaluator>(units);
  const std::int64_t before = peak_bytes = held_bytes;
  start(evaluator);
  evaluator->RunToEnd();
  return peak_bytes - before;
}

struct Footprint {
  std::int64_t peak = 0;
  std::int64_t estimate = 0;
};

Footprint Measure(const MethodInfo& method, Problem problem) {
  problem.head = Head::kSigmoid;
  problem.labels = 1;
  OptionValues options;
  for (const MethodOption& option : method.options)
    options.push_back(option.default_value(problem));
  if (method.cost(problem, options).passes > problem.budget_per_metric) return {};
  const std::int64_t peak = PeakOf(problem.units, [&](const auto& evaluator) {
    RunSearch(
        method.construct(problem, options), evaluator,
        {.units = problem.units, .head = problem.head, .threshold = 0.5, .trace = problem.trace},
        [](const absl::StatusOr<SearchResult>& result) { EXPECT_TRUE(result.ok()); });
  });
  const std::int64_t step = &method == &kGuidedSearch ? kGuidedStepBytes : 0;
  return {peak, SearchBytes(problem) + method.host_bytes(problem, options) + step};
}

Problem Usual(int units, int budget) {
  return {units, {kSufficiency, kComprehensiveness}, {1, units / 10, units / 5, units / 2}, budget};
}

class MethodMemoryTest : public ::testing::TestWithParam<const MethodInfo*> {};

TEST_P(MethodMemoryTest, StaysWithinItsEstimate) {
  Problem many_levels = Usual(600, 400);
  many_levels.trace = true;
  for (int size = 2; size < 98; ++size) many_levels.sizes.push_back(size);
  const Problem singles{600, {kSufficiency}, {1}, 600};
  for (const Problem& problem :
       {Usual(10, 1200), Usual(24, 50), Usual(300, 1000), Usual(8000, 100), many_levels, singles}) {
    const auto [peak, estimate] = Measure(*GetParam(), problem);
    EXPECT_LE(peak, estimate) << problem.units << " units, " << problem.levels() << " levels";
  }
}

TEST_P(MethodMemoryTest, GrowsNoFasterThanTheInput) {
  const Footprint usual = Measure(*GetParam(), Usual(800, 100));
  const Footprint large = Measure(*GetParam(), Usual(8000, 100));
  EXPECT_LE(large.peak, 11 * usual.peak);
  EXPECT_LE(large.estimate, 11 * usual.estimate);
}

INSTANTIATE_TEST_SUITE_P(All, MethodMemoryTest, ::testing::ValuesIn(kMethods),
                         [](const auto& each) { return std::string(each.param->name); });

TEST(MemoryTest, TheSmallestSetStaysWithinItsEstimate) {
  for (const int units : {10, 300, 8000}) {
    const auto [peak, estimate] =
        Measure(kGuidedSearch, {.units = units,
                                .metrics = {kSufficiency, kComprehensiveness},
                                .budget_per_metric = 150,
                                .smallest = SmallestGoal{0.05, 0.5}});
    EXPECT_LE(peak, estimate) << units;
  }
}

TEST(MemoryTest, WhyStaysWithinItsEstimate) {
  for (const int units : {10, 300, 8000}) {
    const WhyProblem problem{
        .units = units, .question = {Head::kSigmoid, std::nullopt, 0.5, 0.05}, .budget = 400};
    const std::int64_t peak = PeakOf(units, [&](const auto& evaluator) {
      RunWhy(problem, evaluator,
             [](const absl::StatusOr<WhyResult>& result) { EXPECT_TRUE(result.ok()); });
    });
    EXPECT_LE(peak, WhyBytes(problem, 1) + kGuidedStepBytes) << units;
  }
}

TEST(MemoryTest, AHundredWhyCallsOnSentencesFitTheLeastMemoryThatAServerAdmits) {
  EXPECT_LE(100 * WhyBytes({.units = 20, .budget = 400}, 2), 256 << 20);
}

}  // namespace
}  // namespace pith::explain
