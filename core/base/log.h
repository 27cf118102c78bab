#pragma once

#include <string_view>

namespace pith {

enum class Severity { kInfo, kWarning, kError };

// Writes one line to standard error. Thread-safe. Never pass it the text being explained.
void Log(Severity severity, std::string_view message);

}  // namespace pith
