#include "client/command/audit/findings/candidates.h"

#include <algorithm>
#include <functional>

#include "client/command/audit/findings/findings.h"

namespace pith::audit {
namespace {

constexpr std::size_t kPhrasesTracked = 20'000;
// For each label, of words and of runs, and of either among its errors.
constexpr std::size_t kCandidates = 300;
// For each label, the words whose companions are counted, and how many of those each keeps.
constexpr std::size_t kWordsPaired = 30;
constexpr std::size_t kCompanions = 8;

// The `most` frequent items of each group, with their counts.
template <typename Item, typename Group>
std::map<Item, std::int64_t> MostFrequent(const FrequentItems<Item>& frequent, std::size_t most,
                                          Group group_of) {
  std::map<std::invoke_result_t<Group, const Item&>,
           std::multimap<std::int64_t, const Item*, std::greater<>>>
      groups;
  for (const auto& [item, count] : frequent.counts()) {
    auto& group = groups[group_of(item)];
    group.emplace(count, &item);
    if (group.size() > most) group.erase(std::prev(group.end()));
  }
  std::map<Item, std::int64_t> kept;
  for (const auto& [key, group] : groups) {
    for (const auto& [count, item] : group) kept[*item] = count;
  }
  return kept;
}

// Why needs only one word of a pair to flip a decision, so the other may be in no set.
void AddPairs(const Cases& cases, std::size_t model, const std::map<Candidate, std::int64_t>& words,
              std::set<Candidate>& candidates) {
  FrequentItems<std::pair<Candidate, std::string>> companions(kPhrasesTracked);
  cases.ForEach([&](Place /*place*/, const Case& input) {
    const Decision& decision = input.decisions[model];
    std::set<std::string> present;
    for (const Unit& unit : decision.units) {
      if (std::cmp_less_equal(unit.end - unit.begin, kLongestPhraseBytes))
        present.insert(WordAt(input, unit));
    }
    for (const auto& [phrase, units] : DecidingPhrases(input, decision)) {
      const Candidate word = {decision.label, phrase};
      if (!phrase.is_word() || !words.contains(word)) continue;
      for (const std::string& other : present) {
        if (other != phrase.parts[0]) companions.Add({word, other});
      }
    }
  });
  const auto word_of = [](const auto& item) { return item.first; };
  for (const auto& [item, count] : MostFrequent(companions, kCompanions, word_of)) {
    const auto& [word, other] = item;
    if (count < 2 || 4 * count < words.at(word)) continue;
    candidates.insert({word.first, {{other}}});
    for (const Phrase& pair : PairsOf(word.second.parts[0], other))
      candidates.insert({word.first, pair});
  }
}

}  // namespace

std::set<Candidate> CandidatesOf(const Cases& cases, std::size_t model) {
  FrequentItems<Candidate> deciding(kPhrasesTracked);
  FrequentItems<Candidate> misleading(kPhrasesTracked);
  cases.ForEach([&](Place /*place*/, const Case& input) {
    const Decision& decision = input.decisions[model];
    const bool wrong = cases.gold.Of(input, model).value_or(decision.label) != decision.label;
    for (const auto& [phrase, units] : DecidingPhrases(input, decision)) {
      if (phrase.parts[0].size() > kLongestPhraseBytes) continue;
      deciding.Add({decision.label, phrase});
      if (wrong) misleading.Add({decision.label, phrase});
    }
  });
  const auto kind = [](const Candidate& each) {
    return std::pair(each.first, each.second.is_word());
  };
  std::set<Candidate> candidates;
  for (const auto* frequent : {&deciding, &misleading}) {
    for (const auto& [candidate, count] : MostFrequent(*frequent, kCandidates, kind))
      candidates.insert(candidate);
  }
  AddPairs(cases, model, MostFrequent(deciding, kWordsPaired, kind), candidates);
  return candidates;
}

}  // namespace pith::audit
