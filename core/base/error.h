// Errors that a program can act on: a canonical code, a stable reason, and the message's values.
#pragma once

#include <exception>
#include <functional>
#include <initializer_list>
#include <map>
#include <new>
#include <string>
#include <string_view>
#include <utility>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include "core/base/strings.h"

namespace pith {

// One of the values that an error's message quotes, such as {"max_tokens", 512}.
struct ErrorValue {
  template <typename T>
  ErrorValue(std::string_view value_name, const T& quoted) : name(value_name), value(Cat(quoted)) {}

  std::string name;
  std::string value;
};
using ErrorValues = std::initializer_list<ErrorValue>;

// `reason` is UPPER_SNAKE and part of the public API (docs/api.md) when a call can return it.
// `message` names the cause and the remedy, in whole sentences. It never holds the text being
// explained, and holds names from outside only through Quote().
absl::Status Error(absl::StatusCode code, std::string_view reason, std::string_view message,
                   ErrorValues values = {});

inline absl::Status InvalidArgument(std::string_view reason, std::string_view message,
                                    ErrorValues values = {}) {
  return Error(absl::StatusCode::kInvalidArgument, reason, message, values);
}

// Empty for a status that Error() did not make.
std::string ReasonOf(const absl::Status& status);
std::map<std::string, std::string> ValuesOf(const absl::Status& status);

// The same error, with "`context`: " before its message.
absl::Status WithContext(const absl::Status& status, std::string_view context,
                         ErrorValues more_values = {});

// What std::bad_alloc means to a caller. Allocates nothing.
absl::Status OutOfMemory();

// Returns `work()`, an absl::Status, or what it threw. Threads run all their work inside this.
template <typename Work>
absl::Status Catching(Work&& work) try {
  return std::forward<Work>(work)();
} catch (const std::bad_alloc&) {
  return OutOfMemory();
} catch (const std::exception& error) {
  return absl::InternalError(error.what());
}

// Says why the work that asks should end now, or is OK. Long work asks it often.
using Interruption = std::function<absl::Status()>;
inline absl::Status NoInterruption() { return absl::OkStatus(); }

absl::Status CallCancelled();

// For work that another server could do.
absl::Status ServerStopping();

}  // namespace pith

#define PITH_RETURN_IF_ERROR(expression)                                \
  do {                                                                  \
    if (::absl::Status pith_status = (expression); !pith_status.ok()) { \
      return pith_status;                                               \
    }                                                                   \
  } while (false)

#define PITH_JOIN_INNER(a, b) a##b
#define PITH_JOIN(a, b) PITH_JOIN_INNER(a, b)

// PITH_ASSIGN_OR_RETURN(const int n, Parse(text));
// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define PITH_ASSIGN_OR_RETURN(target, ...)                \
  auto PITH_JOIN(pith_result_, __LINE__) = (__VA_ARGS__); \
  if (!PITH_JOIN(pith_result_, __LINE__).ok()) {          \
    return PITH_JOIN(pith_result_, __LINE__).status();    \
  }                                                       \
  target = *std::move(PITH_JOIN(pith_result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)
