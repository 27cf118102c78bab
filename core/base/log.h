#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <variant>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

namespace pith {

// kProgress is information that explains a wait.
enum class Severity { kInfo, kProgress, kWarning, kError };
// kBrief is for a person at a terminal: messages alone, and none of kInfo.
enum class LogFormat { kText, kJson, kBrief };

struct LogField {
  const char* name;
  std::variant<std::string, double> value;  // An empty string leaves the field out.
};

// For the whole process. The default is text.
void SetLogFormat(LogFormat format);

// Writes one line to standard error. Thread-safe. Never pass it the text being explained, or a key.
void Log(Severity severity, std::string_view message, std::initializer_list<LogField> fields = {});

// Runs `work`, and logs its error or what it threw. Returns whether it succeeded. Never throws.
bool LogFailureOf(absl::FunctionRef<absl::Status()> work);

}  // namespace pith
