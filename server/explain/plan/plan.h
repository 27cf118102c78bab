// A plan is a request with every field checked and every default filled in. Making one is a pure
// function: it admits nothing, runs nothing, and allocates nothing that grows with the budget.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "core/schedule/sequence.h"
#include "server/explain/plan/masking.h"
#include "server/explain/plan/prepared_input.h"

namespace pith::server {

struct TimeLimit {
  std::optional<google::protobuf::Duration> given;
  explain::Clock::time_point deadline = explain::Clock::time_point::max();
};

// What the plans of all calls that run the model share.
struct Plan {
  PreparedInput input;
  bool reproducible = false;
  std::optional<double> threshold;
  std::optional<int> target;  // The predicted label if unset.
  Masking masking;
  schedule::Sequence sequence;
  // Only for a search.
  TimeLimit time_limit;
  bool draft = false;  // Whether it explores on the model's draft.
  // The most that its masks can take, which is what admission reserves.
  std::int64_t max_evaluations = 0;
  std::int64_t max_language_model_passes = 0;
  std::int64_t host_bytes = 0;  // Of its search and its reply.
  // What it is likely to run, or less: a call is refused if even this cannot meet its deadline.
  std::int64_t expected_tokens = 0;

  const model::Classifier& classifier() const { return input.model->classifier; }
  int labels() const { return static_cast<int>(input.labels().size()); }
  explain::Head head() const { return input.head(); }
  // Whether a decoder's prefix is computed once for all of its masks.
  bool shares_prefix() const {
    return sequence.causal && !input.zero_shot() && !masking.marginalize;
  }
  // The most tokens that one mask takes. A shared prefix is not among them.
  std::int64_t tokens_per_mask() const {
    return std::int64_t{input.rows_per_mask()} * (sequence.row_size() - shared_tokens());
  }
  int shared_tokens() const { return shares_prefix() ? sequence.FixedPrefix() : 0; }
};

// The memory that the input of `plan` takes, in all its forms, while the plan runs.
std::int64_t InputBytes(const Plan& plan);

// The share of Plan::tokens_per_mask() that no mask saves.
double FixedShare(const Plan& plan);

absl::StatusOr<Plan> PlanPredict(const v1::PredictRequest& request, PreparedInput input);

// The tokens that the masks of `plan` act on.
absl::StatusOr<schedule::Sequence> SequenceOf(const Plan& plan);

// Whether the model has a draft, and the masking of `plan` can use it.
bool CanDraft(const Plan& plan);

// Distinct metrics, in the caller's order; `fallback` if there are none.
absl::StatusOr<std::vector<explain::Metric>> ReadMetrics(
    const google::protobuf::RepeatedField<int>& metrics, std::vector<explain::Metric> fallback);

absl::StatusOr<int> FindLabel(const Subject& subject, std::string_view label);

// The label that `request` names, if it names one.
template <typename Request>
absl::StatusOr<std::optional<int>> ReadTarget(const Subject& subject, const Request& request) {
  if (!request.has_target_label()) return std::nullopt;
  return FindLabel(subject, request.target_label());
}

// The threshold that applies, if any does.
absl::StatusOr<std::optional<double>> ChooseThreshold(explain::Head head,
                                                      std::optional<double> given);

template <typename Request>
absl::StatusOr<std::optional<double>> ReadThreshold(const Subject& subject,
                                                    const Request& request) {
  return ChooseThreshold(
      subject.head(), request.has_threshold() ? std::optional(request.threshold()) : std::nullopt);
}

// It counts from `arrival`.
absl::StatusOr<TimeLimit> ChooseTimeLimit(const google::protobuf::Duration& given,
                                          explain::Clock::time_point arrival);

template <typename Request>
absl::StatusOr<TimeLimit> ReadTimeLimit(const Request& request,
                                        explain::Clock::time_point arrival) {
  return request.has_time_limit() ? ChooseTimeLimit(request.time_limit(), arrival) : TimeLimit();
}

absl::StatusOr<double> ChooseTolerance(std::optional<double> given);

template <typename Request>
absl::StatusOr<double> ReadTolerance(const Request& request) {
  return ChooseTolerance(request.has_tolerance() ? std::optional(request.tolerance())
                                                 : std::nullopt);
}

}  // namespace pith::server
