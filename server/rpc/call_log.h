#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include <absl/status/status.h>

#include "server/rpc/metrics.h"

namespace pith::server {

// Keys of a call's metadata, and names of HTTP headers.
inline constexpr char kRequestIdKey[] = "x-request-id";
inline constexpr char kTraceparentKey[] = "traceparent";
inline constexpr char kModelKey[] = "x-model";  // In the trailing metadata.

// What a caller sends goes into the log, so these take only well-formed values. For another, the
// first makes a new id, and the second returns an empty string.
std::string RequestIdFor(const std::string& given);
std::string ValidTraceparent(const std::string& given);

// A call that has ended. A status's message has no place here, since it can quote a caller's names
// and labels.
struct CallRecord {
  std::string_view method;
  bool is_http = false;
  std::string request_id;
  std::string traceparent;
  std::string caller;
  std::string model;  // Empty unless its request was read, and named one that is loaded.
  absl::StatusCode code = absl::StatusCode::kOk;
  std::string reason;
  std::chrono::steady_clock::duration duration{};
};

struct CallLog {
  // Counts and times the call. Thread-safe.
  void Record(const CallRecord& call) const;

  Metrics& metrics;
  bool writes_lines = false;
};

}  // namespace pith::server
