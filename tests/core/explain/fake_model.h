// Models with known gradients, and a way to run a method on them.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include <absl/functional/any_invocable.h>

#include "core/base/random.h"
#include "core/explain/methods/table.h"
#include "core/explain/search.h"

namespace pith::explain {

inline constexpr Metric kSufficiency = Metric::kSufficiency;
inline constexpr Metric kComprehensiveness = Metric::kComprehensiveness;

// How much of each unit is there: a mask, or a place on a path.
using Presence = std::vector<double>;

inline Presence PresenceOf(const Mask& mask) {
  Presence presence(mask.size());
  for (const int unit : mask.Ones()) presence[unit] = 1;
  return presence;
}

// One output. Under a softmax head it is label 1's logit, and label 0's is zero.
struct FakeModel {
  std::function<double(const Presence&)> output;
  // If unset, it is zero, and tells a search nothing.
  std::function<std::vector<float>(const Presence&)> gradient = nullptr;
  // If set, it is what the model's draft adds to the output.
  std::function<double(const Presence&)> draft_error = nullptr;

  float operator()(const Mask& mask) const { return static_cast<float>(output(PresenceOf(mask))); }
};

inline FakeModel Linear(const std::vector<double>& weights, double bias = 0) {
  return {[=](const Presence& x) {
            return std::inner_product(x.begin(), x.end(), weights.begin(), bias);
          },
          [=](const Presence&) { return std::vector<float>(weights.begin(), weights.end()); }};
}

inline FakeModel Constant(int units, double output) {
  return Linear(std::vector<double>(units), output);
}

// From -1 to 1.
inline std::vector<double> DrawWeights(int units, Random& random) {
  std::vector<double> weights(units);
  for (double& weight : weights) weight = 2 * random.Uniform() - 1;
  return weights;
}

// Has no structure for a search to lean on.
inline FakeModel Rugged() {
  const auto angle = [](const Presence& x) {
    double sum = 0;
    for (int unit = 0; unit < std::ssize(x); ++unit) sum += x[unit] * std::sqrt(unit + 2);
    return 97 * sum;
  };
  return {[=](const Presence& x) { return std::sin(angle(x)); },
          [=](const Presence& x) {
            const double slope = 97 * std::cos(angle(x));
            std::vector<float> gradient(x.size());
            for (int unit = 0; unit < std::ssize(x); ++unit) {
              gradient[unit] = static_cast<float>(slope * std::sqrt(unit + 2));
            }
            return gradient;
          }};
}

// `model`, with a draft that is off by up to `error`.
inline FakeModel WithDraft(FakeModel model, double error) {
  model.draft_error = [=, noise = Rugged()](const Presence& x) { return error * noise.output(x); };
  return model;
}

inline std::vector<Mask> AllSets(int units, int size) {
  std::vector<Mask> sets;
  for (unsigned bits = 0; bits < 1U << units; ++bits) {
    if (std::popcount(bits) != size) continue;
    Mask& set = sets.emplace_back(Mask::None(units));
    for (int unit = 0; unit < units; ++unit) {
      if ((bits >> unit & 1U) != 0) set.Set(unit);
    }
  }
  return sets;
}

inline double BruteForce(const FakeModel& model, int units, int size, Metric metric) {
  std::vector<double> scores;
  for (const Mask& set : AllSets(units, size)) scores.push_back(model(MaskFor(metric, set)));
  return metric == kSufficiency ? std::ranges::max(scores) : std::ranges::min(scores);
}

// What an evaluator really ran.
struct Work {
  std::vector<Mask> masks;  // The whole input is the first.
  std::vector<Mask> drafts;
  std::vector<Probe> probes;
  std::optional<Variable> variable;
  int widest_round = 0;
  int rounds = 0;
};

// An evaluator whose rounds run when the test says so.
class FakeEvaluator final : public Evaluator {
 public:
  static constexpr int kPatient = std::numeric_limits<int>::max();

  // After `patience` masks and probes it acts as if the deadline had passed.
  explicit FakeEvaluator(FakeModel model, Head head = Head::kSigmoid, int patience = kPatient)
      : model_(std::move(model)), labels_(head == Head::kSoftmax ? 2 : 1), patience_(patience) {}

  void Evaluate(Round round, Done done) override {
    round.masks.resize(Admit(std::ssize(round.masks), round.required, round.deadline));
    Logits logits{.labels = labels_};
    for (const Mask& mask : round.masks) {
      (round.draft ? work.drafts : work.masks).push_back(mask);
      AddRow(PresenceOf(mask), logits);
      if (round.draft && model_.draft_error) {
        logits.values.back() += static_cast<float>(model_.draft_error(PresenceOf(mask)));
      }
    }
    reply_ = [logits, reply = std::move(done)]() mutable { std::move(reply)(std::move(logits)); };
  }

  void Differentiate(GradientRound round, GradientsDone done) override {
    round.probes.resize(Admit(std::ssize(round.probes), round.required, round.deadline));
    work.variable = round.variable;
    Gradients gradients{.logits = {.labels = labels_}};
    for (const Probe& probe : round.probes) {
      work.probes.push_back(probe);
      const Presence x = round.variable == Variable::kMask || round.variable == Variable::kAttention
                             ? PresenceOf(probe.mask)
                             : Presence(work.masks.front().size(), probe.along);
      AddRow(x, gradients.logits);
      std::vector<float>& gradient = gradients.by_unit.emplace_back(
          model_.gradient ? model_.gradient(x) : std::vector<float>(x.size()));
      if (round.head == Head::kSoftmax && probe.target.value_or(round.target) == 0) {
        for (float& value : gradient) value = -value;
      }
    }
    reply_ = [gradients, reply = std::move(done)]() mutable {
      std::move(reply)(std::move(gradients));
    };
  }

  void RunToEnd() {
    while (reply_) std::exchange(reply_, nullptr)();
  }

  Work work;

 private:
  int Admit(int count, int required, Clock::time_point deadline) {
    ++work.rounds;
    work.widest_round = std::max(work.widest_round, count);
    if (Clock::now() >= deadline) patience_ = 0;
    const int admitted = std::max(required, std::min(count, patience_));
    patience_ -= std::min(patience_, admitted);
    return admitted;
  }

  void AddRow(const Presence& x, Logits& logits) const {
    if (labels_ == 2) logits.values.push_back(0);
    logits.values.push_back(static_cast<float>(model_.output(x)));
  }

  FakeModel model_;
  int labels_;
  int patience_;
  absl::AnyInvocable<void()> reply_;
};

// A method, and the options that are not left to their defaults.
struct TunedMethod {
  // NOLINTNEXTLINE(google-explicit-constructor)
  TunedMethod(const MethodInfo& method, OptionValues values = {})
      : info(method), options(std::move(values)) {}

  const MethodInfo& info;
  OptionValues options;
};

struct Outcome : SearchResult {
  Work work;
};

// The target is the model's one output, unless a softmax head is given another.
inline Outcome Solve(std::unique_ptr<Method> method, const Problem& problem, const FakeModel& model,
                     SearchOptions options = {}, int patience = FakeEvaluator::kPatient) {
  const auto evaluator = std::make_shared<FakeEvaluator>(model, problem.head, patience);
  options.units = problem.units;
  options.head = problem.head;
  options.trace = problem.trace;
  if (!options.target) options.target = problem.head == Head::kSoftmax ? 1 : 0;
  std::optional<SearchResult> result;
  RunSearch(std::move(method), evaluator, std::move(options),
            [&](absl::StatusOr<SearchResult> found) { result = std::move(found).value(); });
  evaluator->RunToEnd();
  return {std::move(result).value(), std::move(evaluator->work)};
}

inline Outcome Solve(const TunedMethod& method, const Problem& problem, const FakeModel& model,
                     SearchOptions options = {}, int patience = FakeEvaluator::kPatient) {
  return Solve(method.info.Make(problem, method.options).value(), problem, model,
               std::move(options), patience);
}

}  // namespace pith::explain
