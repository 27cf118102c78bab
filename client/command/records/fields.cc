#include "client/command/records/fields.h"

#include <algorithm>
#include <cwctype>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include "core/base/utf8.h"

namespace pith::cli {
namespace {

constexpr std::size_t kNamesListed = 12;
constexpr std::size_t kLongestName = 40;

std::string NormalizeName(const std::string& name) {
  return absl::StrReplaceAll(LowerCase(Trim(name)),
                             {{"_", ""}, {"-", ""}, {" ", ""}, {"\u00A0", ""}, {"\n", ""}});
}

}  // namespace

std::string Trim(const std::string& text) {
  absl::string_view rest = text;
  for (std::size_t size = 0; size != rest.size();) {
    size = rest.size();
    rest = absl::StripAsciiWhitespace(rest);
    for (const char* space : {"\u00A0", "\u200B", "\u202F", "\u3000"}) {
      rest = absl::StripSuffix(absl::StripPrefix(rest, space), space);
    }
  }
  return std::string(rest);
}

std::string LowerCase(const std::string& text) {
  std::u32string lower = ToUtf32(text);
  for (char32_t& c : lower) c = std::towlower(c);
  return ToUtf8(lower);
}

std::vector<std::size_t> FindName(const std::vector<std::string>& names, const std::string& name) {
  if (name.empty()) return {};
  const bool exact = std::ranges::find(names, name) != names.end();
  const std::string loose = NormalizeName(name);
  std::vector<std::size_t> indexes;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (exact ? names[i] == name : NormalizeName(names[i]) == loose) indexes.push_back(i);
  }
  return indexes;
}

std::string ListNames(const std::vector<std::string>& names) {
  std::vector<std::string> listed;
  for (const std::string& name : names) {
    if (listed.size() == kNamesListed) {
      listed.emplace_back("…");
      break;
    }
    const std::u32string characters = ToUtf32(name);
    listed.push_back(characters.size() > kLongestName
                         ? ToUtf8(characters.substr(0, kLongestName)) + "…"
                         : ToUtf8(characters));
  }
  return listed.empty() ? "none" : absl::StrJoin(listed, ", ");
}

}  // namespace pith::cli
