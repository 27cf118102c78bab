#include "client/command/terminal/failures.h"

#include "core/base/error.h"
#include "pith/client.h"

namespace pith::cli {

ExitCode ExitCodeFor(const absl::Status& status) {
  switch (status.code()) {
    case absl::StatusCode::kOk:
      return ExitCode::kOk;
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kOutOfRange:
    case absl::StatusCode::kAlreadyExists:
    case absl::StatusCode::kFailedPrecondition:
    case absl::StatusCode::kPermissionDenied:
    case absl::StatusCode::kUnauthenticated:
      return ExitCode::kRefused;
    case absl::StatusCode::kNotFound:
      return ExitCode::kNotFound;
    case absl::StatusCode::kUnavailable:
      return ExitCode::kUnavailable;
    case absl::StatusCode::kDeadlineExceeded:
      return ExitCode::kDeadline;
    default:
      return IsServerBusy(status) ? ExitCode::kUnavailable : ExitCode::kOther;
  }
}

bool FailsEveryInput(const absl::Status& status) {
  const std::string reason = ReasonOf(status);
  return absl::IsUnavailable(status) || absl::IsNotFound(status) || absl::IsUnimplemented(status) ||
         absl::IsUnauthenticated(status) || absl::IsPermissionDenied(status) ||
         reason == "MODEL_REQUIRED" || reason == "UNKNOWN_LABEL";
}

std::string Describe(const absl::Status& status) {
  std::string message(status.message());
  if (message.empty()) message = absl::StatusCodeToString(status.code());
  const std::string reason = ReasonOf(status);
  if (reason == "SERVER_UNREACHABLE" || reason == "INVALID_ADDRESS") {
    return message + " (See --server, PITH_SERVER and --local.)";
  }
  if (reason == "INPUT_TOO_LONG") return message + " (See --truncate.)";
  if (reason == "KEY_REQUIRED") return message + " (See --key_file and PITH_KEY.)";
  if (reason == "MODEL_REQUIRED") return message + " (See --model.)";
  if (absl::IsDeadlineExceeded(status)) return message + " (See --timeout.)";
  return message;
}

}  // namespace pith::cli
