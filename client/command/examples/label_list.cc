#include "client/command/examples/label_list.h"

#include <algorithm>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include "client/command/examples/spellings.h"
#include "client/command/records/fields.h"
#include "core/base/utf8.h"

namespace pith::cli {
namespace {

using absl::string_view;

struct Bracketed {
  string_view inside;
  // '[', '{' or '(', or 0 for a call such as c(…).
  char bracket = 0;
};

std::optional<Bracketed> InsideBrackets(string_view cell) {
  for (const string_view call : {"array([", "tensor([", "list(["}) {
    // What follows the list is a setting, such as its dtype.
    const std::size_t end = cell.rfind(']');
    if (absl::StartsWith(cell, call) && absl::EndsWith(cell, ")") && end != string_view::npos)
      return Bracketed{cell.substr(call.size(), end - call.size())};
  }
  if (cell == "set()" || cell == "character(0)") return Bracketed{};
  const bool call = absl::StartsWith(cell, "c(");
  if (call) cell.remove_prefix(1);
  for (const string_view pair : {"[]", "{}", "()"}) {
    if (cell.size() >= 2 && cell.front() == pair[0] && cell.back() == pair[1])
      return Bracketed{cell.substr(1, cell.size() - 2), call ? '\0' : pair[0]};
  }
  return std::nullopt;
}

bool StartsQuote(string_view text) { return !text.empty() && (text[0] == '"' || text[0] == '\''); }

// Removes a string in quotes from the start of `rest`, and returns it without its escapes.
std::optional<std::string> TakeQuoted(string_view& rest) {
  std::size_t end = 1;
  while (end < rest.size() && rest[end] != rest[0]) end += rest[end] == '\\' ? 2 : 1;
  if (end >= rest.size()) return std::nullopt;
  const string_view literal = rest.substr(0, end + 1);
  rest.remove_prefix(literal.size());
  const string_view body = literal.substr(1, literal.size() - 2);
  if (!absl::StrContains(body, '\\')) return std::string(body);

  const auto json = nlohmann::json::parse(literal, nullptr, /*allow_exceptions=*/false);
  if (json.is_string()) return json.get<std::string>();
  // Python's \xa0 is a character, where C's is a byte.
  const std::string as_c = absl::StrReplaceAll(body, {{"\\\\", "\\\\"}, {"\\x", "\\u00"}});
  std::string text;
  if (absl::CUnescape(as_c, &text) && !FindInvalidUtf8(text)) return text;
  return std::nullopt;
}

// Removes one item and the comma or spaces after it, and adds it to `list`.
bool TakeItem(string_view& rest, LabelList& list) {
  // NumPy prints a scalar within a Python list as np.str_('a'), np.int64(1) or np.True_.
  const std::size_t open = absl::StartsWith(rest, "np.") ? rest.find_first_of("(,") : rest.size();
  const bool wrapped = open < rest.size() && rest[open] == '(';
  if (wrapped) rest.remove_prefix(open + 1);

  std::optional<std::string> item;
  if (StartsQuote(rest)) {
    list.quoted = true;
    item = TakeQuoted(rest);
  } else {
    item = std::string(rest.substr(0, rest.find(wrapped ? ')' : ',')));
    rest.remove_prefix(item->size());
    if (item == "np.True_" || item == "np.False_") item = item == "np.True_" ? "True" : "False";
    if (item->find_first_of("[]{}") != std::string::npos || absl::StrContains(*item, "..."))
      return false;
  }
  if (!item || (wrapped && !absl::ConsumePrefix(&rest, ")"))) return false;
  if (std::string label = Trim(*item); !label.empty()) list.items.push_back(std::move(label));

  const std::size_t before = rest.size();
  rest = absl::StripLeadingAsciiWhitespace(
      absl::StripPrefix(absl::StripLeadingAsciiWhitespace(rest), ","));
  return rest.empty() || rest.size() < before;
}

bool IsNumberOrFlag(const std::string& item) { return NumberOf(item) || FlagOf(item).has_value(); }

}  // namespace

std::optional<LabelList> ParseLabelList(const std::string& cell) {
  const std::optional<Bracketed> found = InsideBrackets(cell);
  if (!found) return std::nullopt;
  const string_view inside = absl::StripAsciiWhitespace(found->inside);

  LabelList list;
  for (string_view rest = inside; !rest.empty();) {
    if (TakeItem(rest, list)) continue;
    // Otherwise it is a label with brackets of its own, such as "[a] or [b]".
    const bool is_data = list.quoted || inside[0] == '[' || inside[0] == '{' ||
                         (absl::ascii_isdigit(inside[0]) && absl::StrContains(inside, " ..."));
    return is_data ? std::optional(LabelList{.form = LabelList::Form::kUnreadable}) : std::nullopt;
  }
  // NumPy puts only spaces between numbers.
  if (list.items.size() == 1 && !list.quoted) {
    std::vector<std::string> parts =
        absl::StrSplit(list.items[0], absl::ByAnyChar(" \r\n"), absl::SkipEmpty());
    if (std::ranges::all_of(parts, IsNumberOrFlag)) list.items = std::move(parts);
  }

  const bool several = list.items.size() > 1;
  const bool numbers = std::ranges::all_of(list.items, IsNumberOrFlag);
  const bool certain = list.quoted || (found->bracket == '['   ? several || numbers
                                       : found->bracket == '{' ? several
                                                               : several && numbers);
  list.form =
      certain || cell.ends_with("])") ? LabelList::Form::kList : LabelList::Form::kListOrLabel;
  return list;
}

}  // namespace pith::cli
