// The values of flags. Each error is a sentence that quotes the value and says what is wanted.
#pragma once

#include <cstdint>
#include <string>

#include <absl/status/statusor.h>
#include <absl/time/time.h>
#include <google/protobuf/descriptor.h>

#include "pith/v1/common.pb.h"

namespace pith::cli {

absl::StatusOr<double> ParseNumber(const std::string& text);
absl::StatusOr<int> ParseInteger(const std::string& text, int min, int max);
absl::StatusOr<std::uint64_t> ParseSeed(const std::string& text);

// Above zero: "500ms", "1m30s", or a number of seconds.
absl::StatusOr<absl::Duration> ParseDuration(const std::string& text);

// "START:END" in the text, or "pair:START:END" in the pair.
absl::StatusOr<v1::Span> ParseSpan(const std::string& text);

// The spelling of an enum's value on the command line: "word" for UNIT_WORD. A value that a newer
// server sends is spelled as its number.
std::string EnumName(const google::protobuf::EnumDescriptor* type, int value);

// "token, word, sentence".
std::string EnumNames(const google::protobuf::EnumDescriptor* type);

// Takes EnumName() or the API's name, in any case and with "-" for "_".
absl::StatusOr<int> ParseEnum(const google::protobuf::EnumDescriptor* type,
                              const std::string& text);

}  // namespace pith::cli
