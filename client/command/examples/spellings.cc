#include "client/command/examples/spellings.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <memory>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <utf8proc.h>

#include "client/command/records/fields.h"
#include "client/command/terminal/layout.h"
#include "core/base/utf8.h"

namespace pith::cli {
namespace {

// Beyond this, different numbers can be the same double.
constexpr double kLargestWhole = 1e15;
constexpr std::size_t kMostSpellingNotes = 10;

// Composed, without invisible characters, and with ASCII's spaces, dashes and apostrophes.
std::string Normalized(const std::string& text, int more_options = 0) {
  const int options = UTF8PROC_COMPOSE | UTF8PROC_IGNORE | UTF8PROC_LUMP | more_options;
  utf8proc_uint8_t* bytes = nullptr;
  const utf8proc_ssize_t size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &bytes,
                   static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<void, void (*)(void*)> owner(bytes, std::free);
  // A flag's value need not be UTF-8.
  return size < 0 ? text : std::string(bytes, bytes + size);
}

// The same for labels that look the same.
std::string Appearance(const std::string& label) {
  std::string key;
  if (std::ranges::all_of(label, absl::ascii_isascii)) {
    key = absl::AsciiStrToLower(label);
  } else {
    // Of the compatibility forms, only full and half widths: x² is not x2.
    for (const char32_t c : ToUtf32(label)) {
      key += c >= 0xFF00 && c <= 0xFFEF ? Normalized(ToUtf8(c), UTF8PROC_COMPAT) : ToUtf8(c);
    }
    key = LowerCase(Normalized(key));
  }
  absl::RemoveExtraAsciiWhitespace(&key);
  return std::string(absl::StripSuffix(key, "."));
}

// A whole number as programs print one (7, 7.0, 7e+00), which codes such as 007, +7 or 7e3 are not.
std::optional<std::int64_t> PrintedInteger(const std::string& label) {
  const std::optional<std::int64_t> number = IntegerOf(label);
  if (!number || absl::StrContains(label, "e+") || absl::StrContains(label, "E+")) return number;
  const absl::string_view digits = absl::StripPrefix(label, "-");
  const std::size_t point = std::min(digits.find('.'), digits.size());
  const bool plain = digits.substr(0, point) == absl::StrCat(std::abs(*number)) &&
                     digits.find_first_not_of(".0", point) == absl::string_view::npos;
  return plain ? number : std::nullopt;
}

bool IsBareInteger(const std::string& label) {
  const std::optional<std::int64_t> number = IntegerOf(label);
  return number && absl::StrCat(*number) == label;
}

bool AreCodes(const LabelCounts& found, const std::set<std::string>& listed) {
  std::map<std::int64_t, std::string> with_decimals;
  for (const auto& [label, count] : found) {
    if (std::ranges::none_of(label, absl::ascii_isdigit)) continue;
    const std::string look = Appearance(label);
    const std::optional<std::int64_t> number = PrintedInteger(look);
    if (!number) return true;
    if (IsBareInteger(look) || absl::StrContains(look, 'e')) continue;
    const std::string digits(absl::StripPrefix(look, "-"));  // Rounding gives -0.0 beside 0.0.
    if (with_decimals.emplace(*number, digits).first->second != digits) return true;
  }
  std::set<std::int64_t> numbers;
  return std::ranges::any_of(listed, [&](const std::string& label) {
    const std::optional<std::int64_t> number = PrintedInteger(label);
    return number && !numbers.insert(*number).second;
  });
}

}  // namespace

std::optional<double> NumberOf(const std::string& label) {
  double number = 0;
  // SimpleAtod takes hexadecimal too.
  if (label.find_first_of("xX") == std::string::npos && absl::SimpleAtod(label, &number) &&
      std::isfinite(number)) {
    return number;
  }
  return std::nullopt;
}

std::optional<std::int64_t> IntegerOf(const std::string& label) {
  const std::optional<double> number = NumberOf(label);
  if (!number || std::abs(*number) >= kLargestWhole || *number != std::trunc(*number))
    return std::nullopt;
  return static_cast<std::int64_t>(*number);
}

std::optional<bool> FlagOf(const std::string& label) {
  const std::optional<double> number = NumberOf(label);
  if (number == 1.0 || absl::EqualsIgnoreCase(label, "true")) return true;
  if (number == 0.0 || absl::EqualsIgnoreCase(label, "false")) return false;
  return std::nullopt;
}

Spellings::Spellings(const LabelCounts& found, const std::vector<std::string>& listed)
    : listed_(listed.begin(), listed.end()), codes_(AreCodes(found, listed_)) {
  for (const auto& [label, count] : found) {
    std::string& best = by_key_.emplace(Key(label), label).first->second;
    if (count > found.at(best)) best = label;
  }
  for (auto& [key, best] : by_key_) {
    if (!codes_ && IsBareInteger(key)) best = key;
  }
  if (codes_) LendToEqualNumbers();
  for (const std::string& label : listed) by_key_[Key(label)] = label;
}

// A model that was trained on the JSON numbers 1.0 and 1.5 has the labels 1 and 1.5. So 1.0 takes
// the spelling of a listed 1, and the other way round, unless the file has both.
void Spellings::LendToEqualNumbers() {
  std::multimap<std::int64_t, std::string> numbers;
  for (const std::string& label : listed_) {
    if (const auto number = PrintedInteger(label)) numbers.emplace(*number, label);
  }
  std::map<std::int64_t, int> spellings_found;
  for (const auto& [key, best] : by_key_) {
    if (const auto number = PrintedInteger(key)) ++spellings_found[*number];
  }
  for (auto& [key, best] : by_key_) {
    const std::optional<std::int64_t> number = PrintedInteger(key);
    if (!number || spellings_found[*number] != 1 || numbers.count(*number) != 1) continue;
    const std::string& equal = numbers.find(*number)->second;
    if (IsBareInteger(key) || IsBareInteger(equal)) best = equal;
  }
}

std::string Spellings::Key(const std::string& label) const {
  const std::string look = Appearance(label);
  const std::optional<std::int64_t> number = codes_ ? std::nullopt : PrintedInteger(look);
  return number ? absl::StrCat(*number) : look;
}

std::string Spellings::Of(const std::string& label) const {
  if (listed_.contains(label)) return label;
  const auto chosen = by_key_.find(Key(label));
  return chosen == by_key_.end() ? label : chosen->second;
}

std::vector<std::string> Spellings::Notes(const LabelCounts& found) const {
  std::vector<std::string> notes;
  std::map<double, std::string> numbers;
  bool kept_apart = false;
  std::int64_t unlisted = 0;
  for (const auto& [label, count] : found) {
    const std::string spelled = Of(label);
    const std::optional<double> number = NumberOf(label);
    if (spelled != label) {
      // A column of floats holds no news, unless it merges with integers.
      if (number && !found.contains(spelled)) continue;
      if (notes.size() >= kMostSpellingNotes) {
        ++unlisted;
        continue;
      }
      notes.push_back(absl::StrCat("The label ", QuoteLabel(label), " (", Count(count, "example"),
                                   ") was read as ", QuoteLabel(spelled), "."));
    } else if (number && std::abs(*number) < kLargestWhole && !listed_.contains(label)) {
      const std::string& first = numbers.emplace(*number, label).first->second;
      if (first == label || std::exchange(kept_apart, true)) continue;
      notes.push_back(absl::StrCat("Labels such as ", QuoteLabel(first), " and ", QuoteLabel(label),
                                   " are kept apart, as typed. To join two, see --label_map."));
    }
  }
  if (unlisted > 0) notes.push_back(Count(unlisted, "more label") + " took another spelling too.");
  return notes;
}

}  // namespace pith::cli
