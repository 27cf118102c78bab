#include "core/base/log.h"

#include <array>
#include <atomic>
#include <cstdio>

#include <absl/time/clock.h>
#include <absl/time/time.h>
#include <nlohmann/json.hpp>

#include "core/base/error.h"

namespace pith {
namespace {

std::atomic<LogFormat> log_format = LogFormat::kText;

}  // namespace

void SetLogFormat(LogFormat format) { log_format = format; }

void Log(Severity severity, std::string_view message, std::initializer_list<LogField> fields) {
  constexpr std::array kNames = {"INFO", "INFO", "WARNING", "ERROR"};
  constexpr std::size_t kMaxBytes = 4000;
  constexpr std::size_t kMaxFieldBytes = 200;

  const std::string text = Printable(message, kMaxBytes);
  if (log_format == LogFormat::kBrief) {
    if (severity != Severity::kInfo) std::fprintf(stderr, "pith-server: %s\n", text.c_str());
    return;
  }
  const std::string time =
      absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone());
  const char* name = kNames.at(static_cast<std::size_t>(severity));
  std::string line = Cat(time, " ", name, " ", text);
  nlohmann::ordered_json object = {{"time", time}, {"severity", name}, {"message", text}};
  for (const LogField& field : fields) {
    if (const auto* number = std::get_if<double>(&field.value)) {
      absl::StrAppend(&line, " ", field.name, "=", *number);
      // As in the text: six digits, and no ".0" after a whole number.
      object[field.name] = nlohmann::ordered_json::parse(Cat(*number), nullptr, false);
    } else if (const auto& word = std::get<std::string>(field.value); !word.empty()) {
      object[field.name] = Printable(word, kMaxFieldBytes);
      absl::StrAppend(&line, " ", field.name, "=", object[field.name].dump());
    }
  }
  if (log_format == LogFormat::kJson) line = object.dump();
  line += '\n';
  std::fwrite(line.data(), 1, line.size(), stderr);
}

bool LogFailureOf(absl::FunctionRef<absl::Status()> work) {
  const absl::Status status = Catching(work);
  if (status.ok()) return true;
  Catching([&] {
    Log(Severity::kError, Cat(status.message()));
    return absl::OkStatus();
  }).IgnoreError();
  return false;
}

}  // namespace pith
