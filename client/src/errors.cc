#include "client/src/errors.h"

#include <absl/strings/cord.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "pith/wire/error_details.pb.h"

namespace pith {
namespace {

// The same keys as in core/base/error.cc, so the command can read these errors with either.
constexpr char kReasonKey[] = "pith/reason";
constexpr char kValuePrefix[] = "pith/value/";

}  // namespace

ErrorDetails GetErrorDetails(const absl::Status& status) {
  ErrorDetails details;
  status.ForEachPayload([&](absl::string_view key, const absl::Cord& value) {
    if (key == kReasonKey) {
      details.reason = std::string(value);
    } else if (absl::ConsumePrefix(&key, kValuePrefix)) {
      details.values.emplace(key, std::string(value));
    }
  });
  return details;
}

bool IsServerBusy(const absl::Status& status) {
  return absl::IsResourceExhausted(status) && GetErrorDetails(status).reason == "SERVER_BUSY";
}

namespace client_internal {

absl::Status MakeError(absl::StatusCode code, const std::string& message,
                       const ErrorDetails& details) {
  absl::Status status(code, message);
  status.SetPayload(kReasonKey, absl::Cord(details.reason));
  for (const auto& [name, value] : details.values) {
    status.SetPayload(absl::StrCat(kValuePrefix, name), absl::Cord(value));
  }
  return status;
}

std::optional<ErrorDetails> ParseErrorDetails(const std::string& trailer) {
  wire::Status status;
  if (!status.ParseFromString(trailer)) return std::nullopt;
  for (const google::protobuf::Any& detail : status.details()) {
    wire::ErrorInfo info;
    if (detail.type_url().ends_with("/google.rpc.ErrorInfo") &&
        info.ParseFromString(detail.value())) {
      return ErrorDetails{info.reason(), {info.metadata().begin(), info.metadata().end()}};
    }
  }
  return std::nullopt;
}

}  // namespace client_internal
}  // namespace pith
