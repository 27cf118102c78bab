// Checks and defaults for the fields that several requests share.
#pragma once

#include <string_view>

#include <absl/status/statusor.h>
#include <google/protobuf/descriptor.h>

#include "pith/v1/explain.pb.h"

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

// For a head that a caller gives a classifier.
absl::Status CheckChosenHead(v1::Head head);

absl::StatusOr<v1::Unit> ReadUnit(v1::Unit unit);
absl::StatusOr<v1::Replace> ReadReplace(v1::Replace replace, v1::Replace fallback);

}  // namespace pith::server
