// Declares commands and flags without including CLI11, which is slow to compile.
#pragma once

#include <functional>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>
#include <google/protobuf/generated_enum_reflection.h>

#include "client/command/flags/options.h"
#include "client/command/flags/values.h"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace pith::cli {

inline constexpr int kMaxInt = std::numeric_limits<int>::max();

using Setter = std::function<void(const std::string&)>;

// CLI11 reports bad values by exception, so setters do too.
struct BadValue {
  std::string message;
};

template <typename T>
T Must(absl::StatusOr<T> parsed) {
  if (!parsed.ok()) throw BadValue{std::string(parsed.status().message())};
  return *std::move(parsed);
}

template <typename Enum>
std::string Choices() {
  return EnumNames(google::protobuf::GetEnumDescriptor<Enum>());
}

template <typename Enum>
Enum Choose(const std::string& name) {
  return static_cast<Enum>(Must(ParseEnum(google::protobuf::GetEnumDescriptor<Enum>(), name)));
}

// Splits `list` at commas.
std::vector<std::string> Items(const std::string& list);

// Using the command sets `options.command`. A subcommand of it overwrites that.
CLI::App& AddCommand(CLI::App& parent, Options& options, Command command, const std::string& name,
                     const std::string& about, const std::string& footer = "");

// A declared flag or argument, to which rules can be added.
class Flag {
 public:
  explicit Flag(CLI::Option* option) : option_(option) {}

  Flag Excludes(Flag other) const;
  Flag Needs(Flag other) const;
  Flag Required() const;

 private:
  CLI::Option* option_;
};

// A value without a flag before it.
Flag AddArgument(CLI::App& app, const std::string& name, const std::string& help, Setter set);

// Adds flags under one heading of the help. Values reach their setters as typed, since CLI11's own
// conversions read "010" as octal and differ between its versions.
class Section {
 public:
  Section(CLI::App& app, std::string heading) : app_(app), heading_(std::move(heading)) {}

  // `set` runs for each use of the flag, in order.
  Flag Value(const std::string& name, const std::string& type, const std::string& help, Setter set);
  // `add` runs for each item between commas.
  Flag List(const std::string& name, const std::string& type, const std::string& help, Setter add);
  Flag Switch(const std::string& name, const std::string& help, std::function<void()> set);
  // A switch whose "=false" reaches `set` too, for a setting that may be on by default.
  Flag Toggle(const std::string& name, const std::string& help, std::function<void(bool)> set);

 private:
  CLI::App& app_;
  std::string heading_;
};

}  // namespace pith::cli
