#include "client/command/flags/values.h"

#include <cmath>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

namespace pith::cli {
namespace {

using google::protobuf::EnumDescriptor;

absl::Status IsNot(const std::string& text, const std::string& wanted) {
  return absl::InvalidArgumentError(absl::StrCat("\"", text, "\" is not ", wanted, "."));
}

// Every enum of the API starts with PREFIX_UNSPECIFIED.
std::string LowerCasePrefix(const EnumDescriptor* type) {
  return absl::AsciiStrToLower(absl::StripSuffix(type->value(0)->name(), "UNSPECIFIED"));
}

}  // namespace

absl::StatusOr<double> ParseNumber(const std::string& text) {
  double value = 0;
  if (absl::SimpleAtod(text, &value) && std::isfinite(value)) return value;
  return IsNot(text, "a number such as 0.25");
}

absl::StatusOr<int> ParseInteger(const std::string& text, int min, int max) {
  int value = 0;
  if (absl::SimpleAtoi(text, &value) && value >= min && value <= max) return value;
  return IsNot(text, absl::StrCat("a whole number from ", min, " to ", max));
}

absl::StatusOr<std::uint64_t> ParseSeed(const std::string& text) {
  std::uint64_t value = 0;
  if (absl::SimpleAtoi(text, &value)) return value;
  return IsNot(text, "a whole number from 0 to 2^64 - 1");
}

absl::StatusOr<absl::Duration> ParseDuration(const std::string& text) {
  absl::Duration value;
  if ((absl::ParseDuration(text, &value) || absl::ParseDuration(text + "s", &value)) &&
      value > absl::ZeroDuration()) {
    return value;
  }
  return IsNot(text, "a time above zero, such as 500ms, 30s or 2m");
}

absl::StatusOr<v1::Span> ParseSpan(const std::string& text) {
  absl::string_view range = text;
  v1::Span span;
  span.set_segment(absl::ConsumePrefix(&range, "pair:") ? 1 : 0);
  const std::vector<absl::string_view> ends = absl::StrSplit(range, ':');
  int start = 0;
  int end = 0;
  if (ends.size() != 2 || !absl::SimpleAtoi(ends[0], &start) || !absl::SimpleAtoi(ends[1], &end) ||
      start < 0 || end <= start) {
    return IsNot(text, "a span such as 8:14 or pair:0:7, with its start before its end");
  }
  span.set_start(start);
  span.set_end(end);
  return span;
}

std::string EnumName(const EnumDescriptor* type, int value) {
  const auto* known = type->FindValueByNumber(value);
  if (known == nullptr) return absl::StrCat(value);
  return std::string(
      absl::StripPrefix(absl::AsciiStrToLower(known->name()), LowerCasePrefix(type)));
}

std::string EnumNames(const EnumDescriptor* type) {
  std::vector<std::string> names;
  for (int i = 1; i < type->value_count(); ++i) {
    names.push_back(EnumName(type, type->value(i)->number()));
  }
  return absl::StrJoin(names, ", ");
}

absl::StatusOr<int> ParseEnum(const EnumDescriptor* type, const std::string& text) {
  const std::string name =
      absl::StrReplaceAll(absl::AsciiStrToLower(absl::StripAsciiWhitespace(text)), {{"-", "_"}});
  for (int i = 1; i < type->value_count(); ++i) {
    const int value = type->value(i)->number();
    if (absl::StripPrefix(name, LowerCasePrefix(type)) == EnumName(type, value)) return value;
  }
  return IsNot(text, "one of: " + EnumNames(type));
}

}  // namespace pith::cli
