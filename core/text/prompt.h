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

struct Continuation {
  std::vector<std::int32_t> ids;
  // Whether it would share a token with its context. The ids are then those of its text alone.
  bool splits_token = false;
};

// Encodes `text` where it follows `context`. Both may spell special tokens.
absl::StatusOr<Continuation> EncodeContinuation(const Tokenizer& tokenizer,
                                                std::string_view context, std::string_view text);

}  // namespace pith::text
