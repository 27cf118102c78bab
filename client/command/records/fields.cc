#include "client/command/records/fields.h"

#include <algorithm>
#include <cwctype>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include "client/command/terminal/printable.h"
#include "core/base/utf8.h"

namespace pith::cli {
namespace {

constexpr std::size_t kNamesListed = 12;
constexpr std::size_t kLongestName = 40;
constexpr std::size_t kExcerptBytesBefore = 15;
constexpr int kExcerptCharacters = 40;

std::string NormalizeName(const std::string& name) {
  return absl::StrReplaceAll(
      LowerCase(Trim(name)),
      {{"_", ""}, {"-", ""}, {" ", ""}, {"\u00A0", ""}, {"\n", ""}, {"\r", ""}});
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

std::string QuoteLabel(const std::string& label) { return '"' + ListNames({label}) + '"'; }

std::string QuoteAround(const std::string& text, std::size_t offset) {
  std::size_t start = offset - std::min(offset, kExcerptBytesBefore);
  while (start < offset && (text[start] & 0xC0) == 0x80) ++start;
  const std::string_view from = std::string_view(text).substr(start);
  std::string_view rest = from;
  for (int i = 0; i < kExcerptCharacters && !rest.empty(); ++i) TakeCodePoint(rest);
  return absl::StrCat("\"", start > 0 ? "…" : "",
                      Printable(from.substr(0, from.size() - rest.size())), rest.empty() ? "" : "…",
                      "\"");
}

}  // namespace pith::cli
