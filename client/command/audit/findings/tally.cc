#include "client/command/audit/findings/tally.h"

#include <algorithm>
#include <functional>
#include <unordered_map>
#include <utility>

#include "client/command/audit/findings/candidates.h"
#include "client/command/audit/findings/leading.h"

namespace pith::audit {
namespace {

constexpr std::size_t kExamplesOfPhrase = 3;
constexpr std::size_t kExamplesOfKind = 5;
constexpr std::size_t kSuspectsShown = 20;
constexpr std::size_t kOrdinaryWords = 1000;

// Counts the candidates that are in `findings`, and everything else there.
class Counter {
 public:
  Counter(const Cases& cases, std::size_t model, const cli::AuditFlags& flags, std::uint64_t seed,
          Findings& findings)
      : cases_(cases), model_(model), trials_(flags.trials), random_(seed), findings_(findings) {
    for (auto& [key, finding] : findings.all) {
      by_start_[finding.phrase.parts.front()].push_back(&finding);
    }
  }

  void Count() {
    cases_.ForEach([this](Place place, const Case& input) {
      const Decision& decision = input.decisions[model_];
      const std::optional<int> gold = cases_.gold.Of(input, model_);
      ++findings_.inputs;
      LabelFindings& label = findings_.labels[decision.label];
      ++label.predictions;
      label.sample.Offer(place, 2 * trials_, random_);  // Some will have the phrase already.
      const bool wrong = gold.value_or(decision.label) != decision.label;
      CountOccurrences(place, input, decision);
      CountDeciding(place, input, decision, wrong);
      CountFragile(place, input, decision);
      SampleOrdinaryWord(input, decision);
      if (gold) CountError(place, decision, *gold);
    });
    for (const auto& [confidence, place] : suspects_) findings_.suspects.examples.push_back(place);
  }

 private:
  void CountOccurrences(Place place, const Case& input, const Decision& decision) {
    const Occurrences occurrences(input, decision);
    findings_.words += occurrences.different_words();
    occurrences.ForEachStart([&](const std::string& start) {
      const auto candidates = by_start_.find(start);
      if (candidates == by_start_.end()) return;
      for (Finding* finding : candidates->second) {
        if (occurrences.Find(finding->phrase).empty()) continue;
        ++finding->occurs;
        if (finding->label != decision.label) continue;
        finding->holders.Offer(place, trials_, random_);
        if (finding->phrase.is_pair()) CountPair(place, input, decision, occurrences, *finding);
      }
    });
  }

  static void NoteSpelling(const Case& input, const Unit& first, const Unit& last, int part,
                           Finding& finding) {
    finding.in_pair[part] += first.segment;
    finding.tested_in_pair[part] = 2 * finding.in_pair[part] > finding.decides.count;
    // A word at the start of a text may have a capital for that reason alone.
    if (finding.typed[part].empty() || first.begin > 0)
      finding.typed[part] = input.Slice(first, last);
  }

  static void CountPair(Place place, const Case& input, const Decision& decision,
                        const Occurrences& occurrences, Finding& pair) {
    const std::vector<int> evidence = decision.Evidence();
    std::array<std::vector<int>, 2> units;
    bool decides = false;
    for (const int part : {0, 1}) {
      units[part] = occurrences.Starts(pair.phrase.parts[part], 1);
      if (std::ranges::find_first_of(evidence, units[part]) == evidence.end()) continue;
      ++pair.part_decides[part];
      decides = true;
    }
    if (!decides) return;
    pair.decides.Add(place, kExamplesOfPhrase);
    for (const int part : {0, 1}) {
      const Unit& unit = decision.units[units[part].front()];
      NoteSpelling(input, unit, unit, part, pair);
    }
  }

  void CountDeciding(Place place, const Case& input, const Decision& decision, bool wrong) {
    for (const auto& [phrase, units] : DecidingPhrases(input, decision)) {
      if (phrase.is_word()) ++findings_.labels[decision.label].deciding_words;
      const auto found = findings_.all.find({decision.label, phrase});
      if (found == findings_.all.end()) continue;
      Finding& finding = found->second;
      finding.decides.Add(place, kExamplesOfPhrase);
      if (wrong) finding.misleads.Add(place, kExamplesOfPhrase);
      NoteSpelling(input, decision.units[units.front()], decision.units[units.back()], 0, finding);
    }
  }

  void CountFragile(Place place, const Case& input, const Decision& decision) {
    const auto is_punctuation = [&](const std::vector<int>& set) {
      return !set.empty() && std::ranges::all_of(set, [&](int unit) {
        return IsPunctuation(input.Slice(decision.units[unit], decision.units[unit]));
      });
    };
    if (decision.enough.empty()) findings_.on_nothing.Add(place, kExamplesOfKind);
    if (is_punctuation(decision.flip) || is_punctuation(decision.enough)) {
      findings_.on_punctuation.Add(place, kExamplesOfKind);
    }
    if (decision.flip.size() == 1 && !is_punctuation(decision.flip)) {
      findings_.on_one_word.Add(place, kExamplesOfKind);
    }
  }

  void SampleOrdinaryWord(const Case& input, const Decision& decision) {
    const std::vector<int> evidence = decision.Evidence();
    const std::size_t units = decision.units.size();
    const std::size_t start = random_.Below(units);
    for (std::size_t step = 0; step < units; ++step) {
      const auto unit = static_cast<int>((start + step) % units);
      std::string word = input.Slice(decision.units[unit], decision.units[unit]);
      if (std::ranges::binary_search(evidence, unit) || word.size() > kLongestPhraseBytes ||
          IsPunctuation(word)) {
        continue;
      }
      return findings_.ordinary.Offer(std::move(word), kOrdinaryWords, random_);
    }
  }

  void CountError(Place place, const Decision& decision, int gold) {
    findings_.correct.Add(gold == decision.label);
    if (gold == decision.label) return;
    ++findings_.errors[{gold, decision.label}];
    const double confidence = cases_.subjects[model_].Confidence(decision).value_or(0);
    if (confidence < kConfident) return;
    ++findings_.suspects.count;
    suspects_.emplace(confidence, place);
    if (suspects_.size() > kSuspectsShown) suspects_.erase(std::prev(suspects_.end()));
  }

  const Cases& cases_;
  std::size_t model_;
  std::size_t trials_;
  evaluate::SplitMix64 random_;
  Findings& findings_;
  std::unordered_map<std::string, std::vector<Finding*>> by_start_;
  std::multimap<double, Place, std::greater<>> suspects_;
};

}  // namespace

std::vector<Findings> Tally(const Cases& cases, const cli::AuditFlags& flags, std::uint64_t seed) {
  const std::vector<Subject>& subjects = cases.subjects;
  std::vector<Findings> findings(subjects.size());
  for (std::size_t source = 0; source < subjects.size(); ++source) {
    for (const auto& [own, phrase] : CandidatesOf(cases, source)) {
      for (std::size_t model = 0; model < subjects.size(); ++model) {
        if (const std::optional<int> label = subjects[model].Find(subjects[source].labels[own])) {
          findings[model].all.insert({{*label, phrase}, {.label = *label, .phrase = phrase}});
        }
      }
    }
  }
  for (std::size_t model = 0; model < subjects.size(); ++model) {
    findings[model].labels.resize(subjects[model].labels.size());
    Counter(cases, model, flags, seed, findings[model]).Count();
    ChooseLeading(findings[model], flags.top);
  }
  return findings;
}

}  // namespace pith::audit
