#include "server/request/request_fields.h"

#include <absl/strings/str_format.h>

#include "core/base/error.h"
#include "server/rpc/limits.h"

namespace pith::server {

absl::Status CheckEnum(std::string_view field, const google::protobuf::EnumDescriptor& type,
                       int value) {
  if (type.FindValueByNumber(value) != nullptr) return absl::OkStatus();
  std::string names;
  for (int i = 1; i < type.value_count(); ++i)
    names += Cat(i > 1 ? ", " : "", type.value(i)->name());
  return InvalidArgument(
      "UNKNOWN_VALUE",
      Cat(field, " has the value ", value, ", which this server does not know. Use one of ", names,
          ", or upgrade the server."),
      {{"field", field}, {"value", value}});
}

absl::Status CheckRange(std::string_view field, double value, double low, double high) {
  if (value >= low && value <= high) return absl::OkStatus();
  const auto show = [](double number) { return absl::StrFormat("%.10g", number); };
  return InvalidArgument(
      "VALUE_OUT_OF_RANGE",
      Cat(field, " is ", show(value), ". Set it from ", show(low), " to ", show(high), "."),
      {{"field", field}, {"value", show(value)}, {"minimum", show(low)}, {"maximum", show(high)}});
}

absl::Status CheckCount(std::string_view field, int count, int limit) {
  if (count <= limit) return absl::OkStatus();
  return InvalidArgument(
      "TOO_MANY_ITEMS",
      Cat(field, " has ", count, " entries but the limit is ", limit, ". Send fewer in one call."),
      {{"field", field}, {"count", count}, {"maximum", limit}});
}

absl::Status CheckLength(std::string_view field, std::string_view value) {
  return CheckRange(Cat("The length of ", field), static_cast<double>(value.size()), 0,
                    kMaxShortStringBytes);
}

absl::Status ConflictingFields(std::string_view one, std::string_view other) {
  return InvalidArgument("CONFLICTING_FIELDS", Cat("The request has both ", one, " and ", other,
                                                   ". Give only one of them."));
}

absl::Status CheckChosenHead(v1::Head head) {
  if (head != v1::HEAD_LIKELIHOOD) return CheckEnum("head", head);
  return InvalidArgument("INVALID_HEAD",
                         "Only a task on a language model has HEAD_LIKELIHOOD. Choose a softmax, "
                         "sigmoid or regression head.");
}

absl::StatusOr<v1::Unit> ReadUnit(v1::Unit unit) {
  PITH_RETURN_IF_ERROR(CheckEnum("unit", unit));
  return unit == v1::UNIT_UNSPECIFIED ? v1::UNIT_WORD : unit;
}

absl::StatusOr<v1::Replace> ReadReplace(v1::Replace replace, v1::Replace fallback) {
  PITH_RETURN_IF_ERROR(CheckEnum("replace", replace));
  return replace == v1::REPLACE_UNSPECIFIED ? fallback : replace;
}

}  // namespace pith::server
