#include "client/command/audit/findings/phrases.h"

#include <algorithm>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <utf8proc.h>

#include "client/command/records/fields.h"
#include "core/base/utf8.h"

namespace pith::audit {
namespace {

constexpr int kLongestRun = 3;

std::string Folded(const Case& input, const Unit& first, const Unit& last) {
  std::string text = cli::LowerCase(input.Slice(first, last));
  std::ranges::replace_if(text, absl::ascii_isspace, ' ');
  absl::RemoveExtraAsciiWhitespace(&text);
  return text;
}

}  // namespace

std::string Phrase::text() const { return absl::StrJoin(parts, any_order ? " + " : " … "); }

std::array<Phrase, 3> PairsOf(const std::string& one, const std::string& other) {
  const auto [first, second] = std::minmax(one, other);
  return {{{{first, second}, 2}, {{second, first}, 2}, {{first, second}, 2, /*any_order=*/true}}};
}

std::string WordAt(const Case& input, const Unit& unit) { return Folded(input, unit, unit); }

std::map<Phrase, std::vector<int>> DecidingPhrases(const Case& input, const Decision& decision) {
  const std::vector<Unit>& units = decision.units;
  const auto text = [&](int first, int last) { return Folded(input, units[first], units[last]); };
  std::map<Phrase, std::vector<int>> found;
  for (const int unit : decision.Evidence()) found.insert({{{text(unit, unit)}}, {unit}});
  const auto is_gap = [&](int unit, int next) {
    return next != unit + 1 || units[unit].segment != units[next].segment;
  };
  for (const std::vector<int>& set : {decision.enough, decision.flip}) {
    for (auto start = set.begin(); start != set.end();) {
      auto end = std::adjacent_find(start, set.end(), is_gap);
      if (end != set.end()) ++end;
      if (const auto size = static_cast<int>(end - start); size > 1 && size <= kLongestRun) {
        found.insert({{{text(*start, end[-1])}, size}, std::vector(start, end)});
      }
      start = end;
    }
  }
  return found;
}

Occurrences::Occurrences(const Case& input, const Decision& decision) {
  const std::vector<Unit>& units = decision.units;
  for (int first = 0; first < std::ssize(units); ++first) {
    for (int last = first; last < std::min<int>(first + kLongestRun, units.size()); ++last) {
      if (units[last].segment != units[first].segment) break;
      std::vector<Run>& runs = runs_[Folded(input, units[first], units[last])];
      if (last == first && runs.empty()) ++different_words_;
      runs.push_back({first, last - first + 1});
    }
  }
}

std::vector<int> Occurrences::Starts(const std::string& text, int units) const {
  std::vector<int> starts;
  if (const auto found = runs_.find(text); found != runs_.end()) {
    for (const Run& run : found->second) {
      if (run.units == units) starts.push_back(run.first);
    }
  }
  return starts;
}

std::vector<int> Occurrences::Find(const Phrase& phrase) const {
  std::set<int> units;
  if (!phrase.is_pair()) {
    for (const int start : Starts(phrase.parts[0], phrase.units)) {
      for (int unit = start; unit < start + phrase.units; ++unit) units.insert(unit);
    }
    return {units.begin(), units.end()};
  }
  const std::vector<int> firsts = Starts(phrase.parts[0], 1);
  const std::vector<int> seconds = Starts(phrase.parts[1], 1);
  if (firsts.empty() || seconds.empty()) return {};
  const bool any = phrase.any_order;
  units.insert(firsts.begin(),
               any ? firsts.end() : std::ranges::lower_bound(firsts, seconds.back()));
  units.insert(any ? seconds.begin() : std::ranges::upper_bound(seconds, firsts.front()),
               seconds.end());
  return {units.begin(), units.end()};
}

bool IsPunctuation(const std::string& text) {
  return std::ranges::all_of(ToUtf32(text), [](char32_t c) {
    return utf8proc_category_string(static_cast<utf8proc_int32_t>(c))[0] == 'P' || c == '`';
  });
}

}  // namespace pith::audit
