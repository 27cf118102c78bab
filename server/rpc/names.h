#pragma once

#include <algorithm>
#include <string_view>

#include <absl/strings/ascii.h>

#include "core/base/error.h"

namespace pith::server {

// A valid name is safe as a file name, in a log line and as a metric label. `what` starts the
// error's sentence.
inline absl::Status CheckName(std::string_view what, std::string_view name) {
  constexpr std::size_t kMaxLength = 100;
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '_' || c == '-';
  };
  if (!name.empty() && name.size() <= kMaxLength && absl::ascii_isalnum(name.front()) &&
      std::ranges::all_of(name, allowed)) {
    return absl::OkStatus();
  }
  return InvalidArgument("INVALID_NAME",
                         Cat(what, " is ", Quote(name), ". Use 1 to ", kMaxLength,
                             " letters, digits, dots, dashes and underscores, starting with a "
                             "letter or digit."));
}

}  // namespace pith::server
