#include "client/command/audit/findings/leading.h"

#include <algorithm>
#include <functional>
#include <iterator>

#include <absl/strings/str_split.h>

namespace pith::audit {
namespace {

// A word with fewer occurrences outside a phrase is known only as part of it.
constexpr int kFewestApart = 3;

Share RateOf(const Finding& finding) { return {finding.decides.count, finding.occurs}; }

Finding& WordOf(Findings& findings, const Finding& pair, int part) {
  return findings.all.at({pair.label, {{pair.phrase.parts[part]}}});
}

// Whether it is the strongest form of its two words, which may also be a run.
bool IsBestForm(const Findings& findings, const Finding& pair) {
  const std::vector<std::string>& parts = pair.phrase.parts;
  const auto run = findings.all.find({pair.label, {{parts[0] + " " + parts[1]}, 2}});
  if (run != findings.all.end() && 4 * run->second.occurs >= 3 * pair.occurs) return false;
  const Finding* best = nullptr;
  for (const Phrase& form : PairsOf(parts[0], parts[1])) {
    const Finding& each = findings.all.at({pair.label, form});
    if (best == nullptr || each.rank() > best->rank()) best = &each;
  }
  return best == &pair;
}

// Whether it decides more often than either of its words does elsewhere. If one is hardly seen
// elsewhere, whether Why names both.
bool Interacts(Findings& findings, const Finding& pair) {
  bool outdoes_both = true;
  for (const int part : {0, 1}) {
    const Finding& word = WordOf(findings, pair, part);
    const Share apart{word.decides.count - pair.part_decides[part], word.occurs - pair.occurs};
    if (apart.of < kFewestApart)
      return 4 * std::ranges::min(pair.part_decides) >= 3 * pair.decides.count;
    outdoes_both = outdoes_both && RateOf(pair).low() > apart.high();
  }
  return outdoes_both;
}

// Whether one of its words decides at least half as often elsewhere, as "good" in "very good".
bool RestsOnOneWord(const Findings& findings, const Finding& run) {
  const std::vector<std::string> words = absl::StrSplit(run.phrase.parts[0], ' ');
  return std::ranges::any_of(words, [&](const std::string& text) {
    const auto word = findings.all.find({run.label, {{text}}});
    if (word == findings.all.end()) return false;
    const Share apart{word->second.decides.count - run.decides.count,
                      word->second.occurs - run.occurs};
    return apart.of >= kFewestApart && 2 * apart.value() >= RateOf(run).value();
  });
}

// Whether the pair's other word does more without this one. If this one shows no effect by itself,
// the pair must clearly outdo the other.
bool AddsNothing(Findings& findings, const Finding& pair, int part) {
  const Share& together = pair.inserted.phrase;
  const double without = WordOf(findings, pair, 1 - part).inserted.phrase.value();
  const bool acts_alone = WordOf(findings, pair, part).passed_a_test();
  return without > (acts_alone ? together.value() : together.low());
}

void LendRank(Findings& findings, const Finding& pair) {
  for (const int part : {0, 1}) {
    Finding& word = WordOf(findings, pair, part);
    if (pair.rank() <= word.rank()) continue;
    word.pair = &pair;
    word.typed[0] = pair.typed[part];
    word.tested_in_pair[0] = pair.tested_in_pair[part];
  }
}

template <typename Pointer, typename Measure>
void KeepStrongest(std::vector<Pointer>& findings, std::size_t most, Measure measure) {
  std::ranges::stable_sort(findings, std::greater(), measure);
  findings.resize(std::min(findings.size(), most));
}

}  // namespace

void ChooseLeading(Findings& findings, std::size_t top) {
  const auto stands_out = [&](const Finding& finding) {
    const Share usual{findings.labels[finding.label].deciding_words, findings.words};
    return RateOf(finding).low() > usual.value();
  };
  for (auto& [key, finding] : findings.all) {
    // Nearly every run occurs once, and decides there.
    if (finding.phrase.is_word() || finding.decides.count < 2 || !stands_out(finding)) continue;
    if (finding.phrase.is_pair()) {
      if (!Interacts(findings, finding)) continue;
      LendRank(findings, finding);
      if (!IsBestForm(findings, finding)) continue;
    } else if (RestsOnOneWord(findings, finding)) {
      continue;
    }
    findings.labels[finding.label].phrases.push_back(&finding);
  }
  for (auto& [key, finding] : findings.all) {
    if (!finding.phrase.is_word()) continue;
    if (finding.misleads.count > 0) findings.misleading.push_back(&finding);
    if (finding.pair != nullptr || stands_out(finding)) {
      findings.labels[finding.label].words.push_back(&finding);
    }
  }
  for (LabelFindings& label : findings.labels) {
    KeepStrongest(label.words, top, &Finding::rank);
    KeepStrongest(label.phrases, (top + 1) / 2, &Finding::rank);
  }
  KeepStrongest(findings.misleading, top,
                [](const Finding* word) { return word->Strength(word->misleads); });
}

void SetRefutedAside(Findings& findings) {
  // With fewer, the test could miss a word that turns a fifth of the inputs.
  constexpr int kEnoughTrials = 50;
  // A rare word has too few removals to be confirmed by them, but they can still speak for it.
  constexpr double kHint = 0.15;
  const auto is_refuted = [&](const Finding* finding) {
    const Share& gained = finding->inserted.phrase;
    if (gained.of < kEnoughTrials) return false;
    if (finding->phrase.is_pair() &&
        (AddsNothing(findings, *finding, 0) || AddsNothing(findings, *finding, 1))) {
      return true;
    }
    return !finding->confirmed() && finding->removed.p() > kHint;
  };
  for (LabelFindings& label : findings.labels) {
    for (Finding* word : label.words) {
      word->pair_holds =
          word->pair != nullptr && word->pair->confirmed() && !is_refuted(word->pair);
    }
    for (std::vector<Finding*>* leading : {&label.words, &label.phrases}) {
      std::ranges::copy_if(*leading, std::back_inserter(label.refuted), is_refuted);
      std::erase_if(*leading, is_refuted);
    }
  }
}

}  // namespace pith::audit
