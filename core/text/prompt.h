// A task's template and its labels, as a tokenizer takes them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "core/text/tokenizer/tokenizer.h"

namespace pith::text {

// Where a parsed template has {label}. {text} and {text_pair} are segments 0 and 1.
inline constexpr int kLabelPlace = 2;

// Splits a template at its placeholders, each of which may come once. Other braces are text, but
// "{{" and the "}}" that closes it each stand for one. An error's message is a sentence about
// "the template".
absl::StatusOr<std::vector<Part>> ParseTemplate(std::string_view text);

// The ids of `text` where it follows `context`, both of which may spell special tokens. If the two
// would share a token, they are those of `text` alone.
absl::StatusOr<std::vector<std::int32_t>> EncodeContinuation(const Tokenizer& tokenizer,
                                                             std::string_view context,
                                                             std::string_view text);

}  // namespace pith::text
