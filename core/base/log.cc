#include "core/base/log.h"

#include <array>
#include <atomic>
#include <cstdio>

#include <absl/time/clock.h>
#include <absl/time/time.h>
#include <nlohmann/json.hpp>

#include "core/base/strings.h"

namespace pith {
namespace {

std::atomic<LogFormat> log_format = LogFormat::kText;

}  // namespace

void SetLogFormat(LogFormat format) { log_format = format; }

void Log(Severity severity, std::string_view message, std::initializer_list<LogField> fields) {
  constexpr std::array kNames = {"INFO", "WARNING", "ERROR"};
  constexpr std::size_t kMaxBytes = 4000;
  constexpr std::size_t kMaxFieldBytes = 200;
  const bool as_json = log_format == LogFormat::kJson;
  const auto quoted = [](const std::string& text) { return nlohmann::json(text).dump(); };

  const std::string time =
      absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone());
  const char* name = kNames.at(static_cast<std::size_t>(severity));
  const std::string text = Printable(message, kMaxBytes);
  std::string line = as_json ? Cat(R"({"time":")", time, R"(","severity":")", name,
                                   R"(","message":)", quoted(text))
                             : Cat(time, " ", name, " ", text);
  for (const LogField& field : fields) {
    const auto* word = std::get_if<std::string>(&field.value);
    if (word != nullptr && word->empty()) continue;
    const std::string value = word != nullptr ? quoted(Printable(*word, kMaxFieldBytes))
                                              : Cat(std::get<double>(field.value));
    line += as_json ? Cat(",\"", field.name, "\":", value) : Cat(" ", field.name, "=", value);
  }
  line += as_json ? "}\n" : "\n";
  std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace pith
