#include "server/app/flag_sources.h"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <string_view>

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include "core/base/error.h"
#include "server/rpc/setting_lines.h"

namespace pith::server {
namespace {

// What follows the flag, if it is given.
std::optional<std::string> ValueOf(const std::string& name,
                                   const std::vector<std::string>& arguments) {
  const std::string flag = "--" + name;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].starts_with(flag + "=")) return arguments[i].substr(flag.size() + 1);
    if (arguments[i] == flag) return i + 1 < arguments.size() ? arguments[i + 1] : "";
  }
  return std::nullopt;
}

}  // namespace

absl::StatusOr<std::vector<std::string>> AddFlagsFromElsewhere(
    std::vector<std::string> arguments, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    const char* value = std::getenv(Cat("PITH_SERVER_", absl::AsciiStrToUpper(name)).c_str());
    if (value != nullptr && *value != '\0' && !ValueOf(name, arguments)) {
      arguments.push_back(Cat("--", name, "=", value));
    }
  }
  const std::string path = ValueOf("flagfile", arguments).value_or("");
  if (path.empty()) return arguments;

  const std::vector<std::string> stronger = arguments;
  const auto add = [&](std::string_view line) {
    const std::size_t end = std::min(line.find_first_of("= \t"), line.size());
    const std::string name(absl::StripPrefix(AbslView(line.substr(0, end)), "--"));
    // The line is not repeated, in case this is the file of keys.
    if (name == "flagfile" || std::ranges::count(names, name) == 0) {
      return absl::InvalidArgumentError(
          "This is no flag that a file can set. Write --NAME=VALUE, with a name from --help.");
    }
    const absl::string_view value = absl::StripAsciiWhitespace(
        absl::StripPrefix(absl::StripAsciiWhitespace(AbslView(line.substr(end))), "="));
    if (value.empty() && name != "allow_insecure") {
      return absl::InvalidArgumentError(
          Cat("--", name, " has no value. Write --", name, "=VALUE."));
    }
    if (!ValueOf(name, stronger)) {
      arguments.push_back(Cat("--", name, "=", value.empty() ? "true" : value));
    }
    return absl::OkStatus();
  };
  PITH_RETURN_IF_ERROR(ForEachSettingLine(path, add));
  return arguments;
}

}  // namespace pith::server
