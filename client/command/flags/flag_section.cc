#include "client/command/flags/flag_section.h"

#include <cstdint>

#include <CLI/CLI.hpp>
#include <absl/strings/str_split.h>

namespace pith::cli {
namespace {

CLI::Option* AddOption(CLI::App& app, const std::string& name, const std::string& help,
                       Setter set) {
  CLI::callback_t callback = [name, set = std::move(set)](const CLI::results_t& values) {
    try {
      for (const std::string& value : values) set(value);
    } catch (const BadValue& bad) {
      throw CLI::ValidationError(name, bad.message);
    }
    return true;
  };
  return app.add_option(name, std::move(callback), help);
}

}  // namespace

std::vector<std::string> Items(const std::string& list) { return absl::StrSplit(list, ','); }

CLI::App& AddCommand(CLI::App& parent, Options& options, Command command, const std::string& name,
                     const std::string& about, const std::string& footer) {
  CLI::App& app = *parent.add_subcommand(name, about)->footer(footer);
  app.preparse_callback(
      [&options, command](std::size_t /*arguments*/) { options.command = command; });
  return app;
}

Flag Flag::Excludes(Flag other) const { return Flag(option_->excludes(other.option_)); }
Flag Flag::Needs(Flag other) const { return Flag(option_->needs(other.option_)); }
Flag Flag::Required() const { return Flag(option_->required()); }

Flag AddArgument(CLI::App& app, const std::string& name, const std::string& help, Setter set) {
  // Without option_text(), the help would list the excluded flags beside the argument's name.
  return Flag(AddOption(app, name, help, std::move(set))->option_text(" "));
}

Flag Section::Value(const std::string& name, const std::string& type, const std::string& help,
                    Setter set) {
  return Flag(AddOption(app_, name, help, std::move(set))
                  ->option_text(type)
                  ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
                  ->group(heading_));
}

Flag Section::List(const std::string& name, const std::string& type, const std::string& help,
                   Setter add) {
  return Value(name, type + ",...", help, [add = std::move(add)](const std::string& list) {
    for (const std::string& item : Items(list)) add(item);
  });
}

Flag Section::Switch(const std::string& name, const std::string& help, std::function<void()> set) {
  return Flag(app_.add_flag_callback(name, std::move(set), help)->group(heading_));
}

Flag Section::Toggle(const std::string& name, const std::string& help,
                     std::function<void(bool)> set) {
  const auto count_uses = [set = std::move(set)](std::int64_t uses) { set(uses > 0); };
  return Flag(app_.add_flag_function(name, count_uses, help)->group(heading_));
}

}  // namespace pith::cli
