#include "core/schedule/marginalize/mixture.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace pith::schedule {
namespace {

constexpr double kLogZero = -std::numeric_limits<double>::infinity();

// ln(exp(a) + exp(b)), of which `b` is finite.
double LogAdd(double a, double b) {
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

}  // namespace

std::vector<float> Mix(explain::Head head, std::span<const Component> components) {
  const std::span<const float> first = components.front().logits;
  if (components.size() == 1) return {first.begin(), first.end()};

  double log_total = kLogZero;
  for (const Component& each : components) log_total = LogAdd(log_total, each.log_weight);
  std::vector<double> mean(first.size(), 0);
  std::vector<double> log_yes(first.size(), kLogZero);
  std::vector<double> log_no(first.size(), kLogZero);
  for (const Component& each : components) {
    const double log_weight = each.log_weight - log_total;
    double log_partition = kLogZero;
    for (const float logit : each.logits) log_partition = LogAdd(log_partition, logit);
    for (std::size_t label = 0; label < first.size(); ++label) {
      const double logit = each.logits[label];
      if (head == explain::Head::kSigmoid) log_partition = LogAdd(0, logit);
      mean[label] += std::exp(log_weight) * logit;
      log_yes[label] = LogAdd(log_yes[label], log_weight + logit - log_partition);
      log_no[label] = LogAdd(log_no[label], log_weight - log_partition);
    }
  }
  if (head == explain::Head::kRegression) return {mean.begin(), mean.end()};
  if (head == explain::Head::kSigmoid) {
    std::ranges::transform(log_yes, log_no, log_yes.begin(), std::minus());
  }
  return {log_yes.begin(), log_yes.end()};
}

}  // namespace pith::schedule
