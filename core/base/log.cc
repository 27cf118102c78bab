#include "core/base/log.h"

#include <array>
#include <cstdio>
#include <string>

#include <absl/time/clock.h>
#include <absl/time/time.h>

#include "core/base/strings.h"

namespace pith {

void Log(Severity severity, std::string_view message) {
  constexpr std::array kNames = {"INFO", "WARNING", "ERROR"};
  constexpr std::size_t kMaxBytes = 4000;
  const std::string line =
      Cat(absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ ", absl::Now(), absl::UTCTimeZone()),
          kNames.at(static_cast<std::size_t>(severity)), " ", Printable(message, kMaxBytes), "\n");
  std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace pith
