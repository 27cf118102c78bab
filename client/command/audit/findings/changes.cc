#include "client/command/audit/findings/changes.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace pith::audit {
namespace {

constexpr std::size_t kExamplesOfChange = 10;

bool Leads(const Findings& findings, const Finding& finding) {
  const LabelFindings& label = findings.labels[finding.label];
  return std::ranges::count(finding.phrase.is_word() ? label.words : label.phrases, &finding) > 0;
}

std::vector<PhraseChange> ComparePhrases(const Cases& cases, Findings& before, Findings& after) {
  std::vector<PhraseChange> phrases;
  for (auto& [key, old] : before.all) {
    const std::optional<int> label = cases.subjects[1].Find(cases.subjects[0].labels[old.label]);
    if (!label) continue;
    Finding& now = after.all.at({*label, old.phrase});
    if (!Leads(before, old) && !Leads(after, now)) continue;
    // Both are tested with one spelling and in one segment, also where it decides nothing.
    const Finding& stronger = old.rank() >= now.rank() ? old : now;
    old.typed = now.typed = stronger.typed;
    old.tested_in_pair = now.tested_in_pair = stronger.tested_in_pair;
    phrases.push_back({&old, &now});
  }
  std::ranges::stable_sort(phrases, std::greater(), [](const PhraseChange& change) {
    return std::abs(change.after->rank() - change.before->rank());
  });
  return phrases;
}

}  // namespace

Changes Compare(const Cases& cases, Findings& before, Findings& after) {
  Changes changes{.phrases = ComparePhrases(cases, before, after)};
  cases.ForEach([&](Place place, const Case& input) {
    const int from = input.decisions[0].label;
    const int to = input.decisions[1].label;
    if (cases.subjects[0].labels[from] != cases.subjects[1].labels[to]) {
      changes.changed.Add(place, kExamplesOfChange);
      ++changes.moves[{from, to}];
    }
    const std::optional<int> old_gold = cases.gold.Of(input, 0);
    const std::optional<int> new_gold = cases.gold.Of(input, 1);
    if (!old_gold || !new_gold || (from == old_gold) == (to == new_gold)) return;
    (to == new_gold ? changes.fixed : changes.broken).Add(place, kExamplesOfChange);
  });
  return changes;
}

}  // namespace pith::audit
