#include "server/app/flag_sources.h"

#include <algorithm>
#include <cstdlib>
#include <set>
#include <string>
#include <string_view>

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include "core/base/strings.h"
#include "server/rpc/setting_lines.h"

namespace pith::server {
namespace {

// Sets the flags that still have no value. CLI11's own config file would win over the environment,
// and would keep only the first line of a flag that is repeated.
void ReadFlagFile(CLI::App& app, const std::string& path) {
  if (path.empty()) return;
  std::set<CLI::Option*> from_file;
  const absl::Status status = ForEachSettingLine(path, [&](std::string_view line) {
    const std::size_t end = std::min(line.find_first_of("= \t"), line.size());
    const std::string flag = Cat("--", absl::StripPrefix(AbslView(line.substr(0, end)), "--"));
    CLI::Option* option = app.get_option_no_throw(flag);
    // The line is not repeated, in case this is the file of keys.
    if (option == nullptr || !option->get_configurable()) {
      return absl::InvalidArgumentError(
          "This is no flag that a file can set. Write --NAME=VALUE, with a name from --help.");
    }
    const std::string value(absl::StripAsciiWhitespace(
        absl::StripPrefix(absl::StripAsciiWhitespace(AbslView(line.substr(end))), "=")));
    if (value.empty() && option->get_expected_min() > 0) {
      return absl::InvalidArgumentError(Cat(flag, " has no value. Write ", flag, "=VALUE."));
    }
    if (option->empty()) from_file.insert(option);
    if (from_file.contains(option)) option->add_result(value.empty() ? "true" : value);
    return absl::OkStatus();
  });
  if (!status.ok()) throw CLI::ValidationError(std::string(status.message()));
  for (CLI::Option* option : app.get_options()) {
    if (from_file.contains(option)) option->run_callback();
  }
}

// CLI11's envname() is not used, because since 2.4 it silently drops a value that fails its check.
std::string VariableOf(const std::string& flag) {
  const char* value = std::getenv(("PITH_SERVER_" + absl::AsciiStrToUpper(flag)).c_str());
  return value != nullptr ? value : "";
}

}  // namespace

void AddFlagSources(CLI::App& app) {
  // As the last flag's callback, this runs before CLI11 checks which flags need each other.
  const auto fill_in = [&app](const std::string& path) {
    // The other variables are there for the machine's shared server.
    const bool is_private = app.count(kPrivateFlag) > 0;
    for (CLI::Option* option : app.get_options()) {
      // Not --help, --version and the like.
      if (!option->get_configurable()) continue;
      if (is_private && option->get_group() != kDeviceGroup) continue;
      const std::string value = VariableOf(option->get_single_name());
      if (option->empty() && !value.empty()) option->add_result(value)->run_callback();
    }
    ReadFlagFile(app, path.empty() && !is_private ? VariableOf("flagfile") : path);
  };
  app.add_option_function<std::string>("--flagfile", fill_in, "More flags, one on each line")
      ->type_name("FILE")
      ->configurable(false)
      ->force_callback();
}

}  // namespace pith::server
