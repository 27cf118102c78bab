// Checks and defaults for the fields that several requests share.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>
#include <google/protobuf/descriptor.h>

#include "core/explain/metric.h"
#include "pith/v1/explain.pb.h"
#include "server/models/registry.h"

namespace pith::server {

// A newer client can send an enum value that this server does not know.
absl::Status CheckEnum(std::string_view field, const google::protobuf::EnumDescriptor& type,
                       int value);

template <typename Enum>
absl::Status CheckEnum(std::string_view field, Enum value) {
  return CheckEnum(field, *google::protobuf::GetEnumDescriptor<Enum>(), value);
}

absl::Status CheckRange(std::string_view field, double value, double low, double high);
absl::Status CheckCount(std::string_view field, int count, int limit);
// For a name or an id.
absl::Status CheckLength(std::string_view field, std::string_view value);
absl::Status ConflictingFields(std::string_view one, std::string_view other);

absl::StatusOr<v1::Unit> ReadUnit(v1::Unit unit);
absl::StatusOr<v1::Replace> ReadReplace(v1::Replace replace, v1::Replace fallback);

// Distinct metrics, in the caller's order; `fallback` if there are none.
absl::StatusOr<std::vector<explain::Metric>> ReadMetrics(
    const google::protobuf::RepeatedField<int>& metrics, std::vector<explain::Metric> fallback);

absl::StatusOr<int> FindLabel(const ServedModel& model, std::string_view label);

// The label that `request` names, if it names one.
template <typename Request>
absl::StatusOr<std::optional<int>> ReadTarget(const ServedModel& model, const Request& request) {
  if (!request.has_target_label()) return std::nullopt;
  return FindLabel(model, request.target_label());
}

// The threshold that applies, if any does.
absl::StatusOr<std::optional<double>> ChooseThreshold(explain::Head head,
                                                      std::optional<double> given);

template <typename Request>
absl::StatusOr<std::optional<double>> ReadThreshold(const ServedModel& model,
                                                    const Request& request) {
  return ChooseThreshold(model.classifier.head, request.has_threshold()
                                                    ? std::optional(request.threshold())
                                                    : std::nullopt);
}

}  // namespace pith::server
