#include "server/rpc/call_log.h"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "core/base/log.h"
#include "core/base/random_hex.h"

namespace pith::server {

std::string RequestIdFor(const std::string& given) {
  constexpr std::size_t kMaxBytes = 64;
  const auto is_plain = [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_'; };
  if (!given.empty() && given.size() <= kMaxBytes && std::ranges::all_of(given, is_plain))
    return given;
  return RandomHex(24);
}

std::string ValidTraceparent(const std::string& given) {
  // W3C Trace Context: a version, a trace, its parent span and flags.
  constexpr std::string_view kShape = "xx-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx-xxxxxxxxxxxxxxxx-xx";
  const auto fits = [](char c, char wanted) {
    return wanted == '-' ? c == '-' : absl::ascii_isxdigit(c) && !absl::ascii_isupper(c);
  };
  return std::ranges::equal(given, kShape, fits) ? given : "";
}

void CallLog::Record(const CallRecord& call) const {
  metrics.RecordCall({call.method, call.model, call.is_http, call.code, call.duration});
  if (!writes_lines) return;
  const bool own_fault =
      call.code == absl::StatusCode::kInternal || call.code == absl::StatusCode::kUnknown;
  Log(own_fault ? Severity::kError : Severity::kInfo, "Call ended.",
      {{"request_id", call.request_id},
       {"method", std::string(call.method)},
       {"code", absl::StatusCodeToString(call.code)},
       {"reason", call.reason},
       {"seconds", std::chrono::duration<double>(call.duration).count()},
       {"caller", call.caller},
       {"model", call.model},
       {"protocol", std::string(call.is_http ? "http" : "grpc")},
       {"traceparent", call.traceparent}});
}

}  // namespace pith::server
