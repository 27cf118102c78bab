#include "core/base/error.h"

#include <absl/strings/cord.h>
#include <absl/strings/strip.h>

namespace pith {
namespace {

constexpr char kReasonKey[] = "pith/reason";
constexpr char kValuePrefix[] = "pith/value/";

}  // namespace

absl::Status Error(absl::StatusCode code, std::string_view reason, std::string_view message,
                   ErrorValues values) {
  absl::Status status(code, AbslView(message));
  status.SetPayload(kReasonKey, absl::Cord(AbslView(reason)));
  for (const ErrorValue& value : values) {
    status.SetPayload(Cat(kValuePrefix, value.name), absl::Cord(value.value));
  }
  return status;
}

std::string ReasonOf(const absl::Status& status) {
  return std::string(status.GetPayload(kReasonKey).value_or(absl::Cord()));
}

std::map<std::string, std::string> ValuesOf(const absl::Status& status) {
  std::map<std::string, std::string> values;
  status.ForEachPayload([&](absl::string_view key, const absl::Cord& value) {
    if (absl::ConsumePrefix(&key, kValuePrefix)) values.emplace(key, std::string(value));
  });
  return values;
}

absl::Status WithContext(const absl::Status& status, std::string_view context,
                         ErrorValues more_values) {
  absl::Status result = Error(status.code(), "", Cat(context, ": ", status.message()), more_values);
  status.ForEachPayload(
      [&](absl::string_view key, const absl::Cord& value) { result.SetPayload(key, value); });
  return result;
}

// Made at start-up, and never destroyed, since threads may outlive main().
static const absl::Status& out_of_memory = *new absl::Status(
    Error(absl::StatusCode::kResourceExhausted, "OUT_OF_MEMORY",
          "The server ran out of memory. Send less, try again later, or give it more."));

absl::Status OutOfMemory() { return out_of_memory; }

absl::Status CallCancelled() { return absl::CancelledError("The call was cancelled."); }

absl::Status ServerStopping() {
  return Error(absl::StatusCode::kUnavailable, "SERVER_STOPPING",
               "The server is stopping. Try again on another one.");
}

}  // namespace pith
