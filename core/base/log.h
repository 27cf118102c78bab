#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <variant>

namespace pith {

enum class Severity { kInfo, kWarning, kError };
enum class LogFormat { kText, kJson };

struct LogField {
  const char* name;
  std::variant<std::string, double> value;  // An empty string leaves the field out.
};

// For the whole process. The default is text.
void SetLogFormat(LogFormat format);

// Writes one line to standard error. Thread-safe. Never pass it the text being explained, or a key.
void Log(Severity severity, std::string_view message, std::initializer_list<LogField> fields = {});

}  // namespace pith
