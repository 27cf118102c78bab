#include "core/base/names.h"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "core/base/error.h"

namespace pith {
namespace {

constexpr std::size_t kMaxNameLength = 100;

bool FitsInName(char c) { return absl::ascii_isalnum(c) || c == '.' || c == '_' || c == '-'; }

std::string NameOfSource(std::string name) {
  constexpr std::size_t kRoomForNumber = 10;
  name.erase(name.find_last_not_of('/') + 1);
  name.erase(0, name.rfind('/') + 1);
  std::ranges::replace_if(name, [](char c) { return !FitsInName(c); }, '-');
  name.erase(name.begin(), std::ranges::find_if(name, absl::ascii_isalnum));
  return name.empty() ? "model" : name.substr(0, kMaxNameLength - kRoomForNumber);
}

}  // namespace

absl::Status CheckName(std::string_view what, std::string_view name) {
  if (!name.empty() && name.size() <= kMaxNameLength && absl::ascii_isalnum(name.front()) &&
      std::ranges::all_of(name, FitsInName)) {
    return absl::OkStatus();
  }
  return InvalidArgument("INVALID_NAME",
                         Cat(what, " is ", Quote(name), ". Use 1 to ", kMaxNameLength,
                             " letters, digits, dots, dashes and underscores, starting with a "
                             "letter or digit."));
}

std::vector<std::string> NamesOfSources(const std::vector<std::string>& sources) {
  std::vector<std::string> names;
  for (const std::string& source : sources) {
    const std::string stem = NameOfSource(source);
    std::string name = stem;
    for (int number = 2; std::ranges::count(names, name) > 0; ++number) {
      name = Cat(stem, "-", number);
    }
    names.push_back(name);
  }
  return names;
}

}  // namespace pith
