#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "pith/v1/common.pb.h"

namespace pith::cli {

using WarningList = google::protobuf::RepeatedPtrField<v1::Warning>;

inline constexpr char kSearchCutShort[] = "SEARCH_CUT_SHORT";

// Whether every reply of a run would have it, so that saying it once is enough.
inline bool IsAboutModel(const v1::Warning& warning) {
  return warning.reason() == "NOT_COUNTERFACTUALLY_TRAINED";
}

inline bool HasWarning(const WarningList& warnings, std::string_view reason) {
  return std::ranges::count(warnings, reason, &v1::Warning::reason) > 0;
}

// The messages to show with a reply: all but those about the model, and those whose reason is in
// `already_said`.
inline std::vector<std::string> InputWarnings(
    const WarningList& warnings, const std::vector<std::string_view>& already_said = {}) {
  std::vector<std::string> messages;
  for (const v1::Warning& warning : warnings) {
    if (IsAboutModel(warning) || std::ranges::count(already_said, warning.reason()) > 0) continue;
    messages.push_back(warning.message().empty() ? warning.reason() : warning.message());
  }
  return messages;
}

}  // namespace pith::cli
