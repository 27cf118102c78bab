// The parts that several replies share.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "pith/v1/explain.pb.h"
#include "server/explain/plan/plan.h"

namespace pith::server {

v1::Prediction MakePrediction(const Subject& subject, std::optional<double> threshold,
                              std::span<const float> logits);
inline v1::Prediction MakePrediction(const Plan& plan, std::span<const float> logits) {
  return MakePrediction(plan.input, plan.threshold, logits);
}

void AddUnits(const PreparedInput& input, google::protobuf::RepeatedPtrField<v1::Span>& units);

void AddWarning(std::string_view reason, std::string message,
                google::protobuf::RepeatedPtrField<v1::Warning>& warnings);

// Lists the units of `set` in the message's `unit_indexes` and `spans`.
template <typename Message>
void AddSet(const PreparedInput& input, const explain::Mask& set, Message& message) {
  for (const int unit : set.Ones()) {
    *message.add_spans() = input.text.ToSpan(input.units[unit].range);
    message.add_unit_indexes(unit);
  }
}

// Warns if masks of that kind are new to the model.
void AddWarnings(const PreparedInput& input, v1::Replace replace,
                 google::protobuf::RepeatedPtrField<v1::Warning>& warnings);

// `usage`, with the tokens and the time that choosing `input`'s window took.
schedule::Usage WithWindows(const PreparedInput& input, schedule::Usage usage);

v1::Usage MakeUsage(const PreparedInput& input, const schedule::Usage& usage,
                    std::int64_t evaluations);

// The classifier's passes for a request, but for the free one over its whole input.
std::int64_t PassesOf(const schedule::Usage& usage);

v1::Truncation MakeTruncation(const PreparedInput& input);
v1::Windows MakeWindows(const PreparedInput& input);

// Warns where the model reads `input` otherwise than its authors meant.
void AddReadingWarnings(const PreparedInput& input,
                        google::protobuf::RepeatedPtrField<v1::Warning>& warnings);

// Sets the reply's `settings`, its `truncation` and `windows` if the input was cut, and the
// warnings about how the input was read.
template <typename Response>
void DescribeRun(const PreparedInput& input, v1::Settings settings, Response& response) {
  *response.mutable_settings() = std::move(settings);
  if (input.truncated()) {
    *response.mutable_truncation() = MakeTruncation(input);
  }
  if (!input.windows.empty()) *response.mutable_windows() = MakeWindows(input);
  AddReadingWarnings(input, *response.mutable_warnings());
}

}  // namespace pith::server
