#include "server/explain/plan/plan.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <utility>

#include "core/base/error.h"
#include "server/request/enums.h"
#include "server/request/request_fields.h"
#include "server/rpc/limits.h"

namespace pith::server {

absl::StatusOr<Plan> PlanPredict(const v1::PredictRequest& request, PreparedInput input) {
  Plan plan{.input = std::move(input), .reproducible = request.reproducible()};
  PITH_ASSIGN_OR_RETURN(plan.threshold, ReadThreshold(plan.input, request));
  PITH_ASSIGN_OR_RETURN(plan.sequence, SequenceOf(plan));
  constexpr int kBytesPerLabel = 1024;  // Its name and its scores, in the reply.
  plan.host_bytes = kBytesPerLabel * plan.labels();
  plan.expected_tokens = plan.shared_tokens() + plan.tokens_per_mask();
  return plan;
}

std::int64_t InputBytes(const Plan& plan) {
  constexpr int kCopies = 5;  // In the plan, the session and its tasks.
  // Marginalize holds a mask's completions, or as many as fill a batch, with a seed for each token.
  constexpr int kUsualBatch = 16384;
  const std::int64_t tokens = plan.sequence.size();
  const std::int64_t completions =
      plan.masking.marginalize ? 4 * (kUsualBatch + plan.masking.cost_per_mask() * tokens) : 0;
  std::int64_t bytes = plan.input.bytes() + (kCopies * tokens + completions) *
                                                std::int64_t{sizeof(schedule::Sequence::Token)};
  if (plan.input.zero_shot()) {
    // For each label: its input, a few gradients, and for each mask a cost and the model's logits.
    constexpr int kBytesPerToken = 32;
    const std::int64_t row = sizeof(float) * (1 + std::ssize(plan.classifier().labels));
    bytes += plan.input.rows_per_mask() * (kBytesPerToken * tokens + plan.max_evaluations * row);
  }
  if (plan.shares_prefix() && plan.max_evaluations > 0) {
    // On a GPU they are in its own memory, which nothing else would bound.
    const model::Config& config = plan.classifier().config;
    bytes += std::int64_t{2 * sizeof(float)} * config.layers * config.key_width() *
             plan.sequence.LongestPrefix();
  }
  return bytes;
}

double FixedShare(const Plan& plan) {
  const schedule::Sequence& sequence = plan.sequence;
  if (!sequence.drops_removed()) return 1;
  const auto fixed = std::ranges::count(sequence.tokens, schedule::Sequence::kAlwaysKept,
                                        &schedule::Sequence::Token::unit);
  const int computed = sequence.row_size() - plan.shared_tokens();
  return static_cast<double>(computed - (sequence.size() - fixed)) / computed;
}

absl::StatusOr<schedule::Sequence> SequenceOf(const Plan& plan) {
  PITH_ASSIGN_OR_RETURN(const schedule::Replace replace, FromProto(plan.masking.replace));
  return SequenceOf(plan.input, plan.input.encoding, plan.input.units, replace);
}

// Marginalize spends its time in the language model, which has no draft.
bool CanDraft(const Plan& plan) {
  return plan.classifier().packed.draft != nullptr && !plan.masking.marginalize;
}

absl::StatusOr<std::vector<explain::Metric>> ReadMetrics(
    const google::protobuf::RepeatedField<int>& metrics, std::vector<explain::Metric> fallback) {
  if (metrics.empty()) return fallback;
  std::vector<explain::Metric> result;
  for (const int value : metrics) {
    PITH_RETURN_IF_ERROR(CheckEnum("metrics", *v1::Metric_descriptor(), value));
    const explain::Metric metric = value == v1::METRIC_SUFFICIENCY
                                       ? explain::Metric::kSufficiency
                                       : explain::Metric::kComprehensiveness;
    if (value == v1::METRIC_UNSPECIFIED || std::ranges::count(result, metric) > 0) {
      return InvalidArgument("INVALID_METRICS",
                             "metrics holds METRIC_UNSPECIFIED or names a metric twice. List "
                             "METRIC_SUFFICIENCY, METRIC_COMPREHENSIVENESS or both, once each.");
    }
    result.push_back(metric);
  }
  return result;
}

absl::StatusOr<int> FindLabel(const Subject& subject, std::string_view label) {
  const std::vector<std::string>& labels = subject.labels();
  if (const auto found = std::ranges::find(labels, label); found != labels.end()) {
    return static_cast<int>(found - labels.begin());
  }
  return InvalidArgument(
      "UNKNOWN_LABEL",
      Cat(subject.task ? "The task of model " : "Model ", Quote(subject.model->name),
          " has no label ", Quote(label), ". Set target_label to one of ", QuoteList(labels), "."),
      {{"label", label}});
}

absl::StatusOr<std::optional<double>> ChooseThreshold(explain::Head head,
                                                      std::optional<double> given) {
  if (!given) return head == explain::Head::kSigmoid ? std::optional(0.5) : std::nullopt;
  constexpr double kLargest = std::numeric_limits<float>::max();
  PITH_RETURN_IF_ERROR(head == explain::Head::kRegression
                           ? CheckRange("threshold", *given, -kLargest, kLargest)
                           : CheckRange("threshold", *given, 0, 1));
  return given;
}

absl::StatusOr<TimeLimit> ChooseTimeLimit(const google::protobuf::Duration& given,
                                          explain::Clock::time_point arrival) {
  const double seconds = given.seconds() + given.nanos() / 1e9;
  if (seconds <= 0) {
    return InvalidArgument(
        "VALUE_OUT_OF_RANGE",
        Cat("time_limit is ", seconds, " s. Set it above zero, or leave it out for no limit."),
        {{"field", "time_limit"}, {"value", seconds}});
  }
  constexpr double kForever = 1e8;  // Three years; far more would overflow the clock.
  const std::chrono::duration<double> limit(std::min(seconds, kForever));
  return TimeLimit{given, arrival + std::chrono::duration_cast<explain::Clock::duration>(limit)};
}

absl::StatusOr<double> ChooseTolerance(std::optional<double> given) {
  constexpr double kDefaultTolerance = 0.05;
  const double tolerance = given.value_or(kDefaultTolerance);
  PITH_RETURN_IF_ERROR(CheckRange("tolerance", tolerance, 0, kMaxDifference));
  return tolerance;
}

}  // namespace pith::server
