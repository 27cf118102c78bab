#include "client/command/why/answer.h"

#include <algorithm>
#include <utility>

#include <absl/strings/str_cat.h>

#include "client/command/replies/quotes.h"
#include "client/command/replies/warnings.h"
#include "client/command/replies/wording.h"
#include "client/command/terminal/layout.h"
#include "client/command/why/decision.h"

namespace pith::cli {
namespace {

constexpr char kSameWhenEmpty[] = "SAME_DECISION_WHEN_EMPTY";
constexpr char kNoThreshold[] = "NO_THRESHOLD";

// What the model still reads when every unit is removed: "first text". Empty if nothing.
std::string ProtectedPart(const v1::Input& input) {
  if (!input.protected_spans().empty()) return "protected text";
  if (input.text_pair().empty() || input.protected_segments().empty()) return "";
  return input.protected_segments(0) == 0 ? "first text" : "second text";
}

// Writes the findings of one reply.
class Findings {
 public:
  Findings(const v1::Input& input, const v1::WhyResponse& response, bool full)
      : input_(input),
        response_(response),
        decision_(response),
        full_(full),
        unit_(UnitNoun(response.settings())),
        protected_(ProtectedPart(input)),
        cut_short_(HasWarning(response.warnings(), kSearchCutShort)) {}

  Answer Write() && {
    // The removal answers "why not?", so it comes first there.
    if (decision_.IsWhyNot()) AddFlip();
    const bool needs_nothing = response_.enough().found() && response_.enough().spans().empty();
    if (needs_nothing) {
      AddBaseline();
    } else {
      AddEnough();
    }
    if (!IsPartEnough(response_)) AddStrongest();
    if (!decision_.IsWhyNot()) AddFlip();
    if (!needs_nothing && HasWarning(response_.warnings(), kSameWhenEmpty)) {
      AddBaseline();
      if (IsPartEnough(response_) && StrongestAddsEvidence()) AddStrongest();
    }
    if (const auto others = decision_.OtherLabels()) findings_.push_back(*others);
    AddPartRead();
    return {decision_.Verdict(), std::move(findings_), Phrases(std::move(quoted_)),
            InputWarnings(response_.warnings(), {kSameWhenEmpty, kNoThreshold})};
  }

 private:
  void AddEnough() {
    const v1::Evidence& enough = response_.enough();
    if (!IsPartEnough(response_)) {
      findings_.emplace_back(
          cut_short_
              ? absl::StrCat("The search ended before it found a few ", unit_, "s that are enough.")
              : absl::StrCat("It takes every ", unit_,
                             ": no smaller set that was tried is enough."));
      return;
    }
    const std::vector<v1::Span> phrases = Quote(enough);
    Sentence sentence = protected_.empty() ? "" : absl::StrCat("With the ", protected_, " kept, ");
    sentence += QuotePhrases(input_, phrases, full_);
    sentence += phrases.size() == 1 ? " alone is enough" : " alone are enough";
    if (decision_.IsWhyNot()) sentence += " to rule out " + Target();
    findings_.push_back(sentence + ": " + Outcome(enough));
  }

  void AddFlip() {
    const v1::Evidence& flip = response_.flip();
    if (decision_.IsPlainScore()) {
      findings_.emplace_back("A score is not a decision. Give a threshold to see what flips it.");
    } else if (flip.found()) {
      findings_.push_back("Without " + QuotePhrases(input_, Quote(flip), full_) + ": " +
                          Outcome(flip));
    } else {
      const Sentence none = cut_short_
                                ? absl::StrCat("The search ended before it found ", unit_, "s")
                                : absl::StrCat("No small set of ", unit_, "s was found");
      findings_.push_back(none + " whose removal " +
                          (decision_.IsWhyNot() ? "makes it " + Target() : "flips the decision") +
                          ".");
    }
  }

  void AddBaseline() {
    Sentence sentence =
        protected_.empty() ? "An empty input" : absl::StrCat("The ", protected_, " alone");
    if (decision_.IsPlainScore()) {
      sentence += " is already enough";
    } else if (decision_.IsWhyNot()) {
      sentence += " is not " + Target() + " either";
    } else {
      sentence += " gets the same decision";
      if (!response_.enough().spans().empty()) sentence += ", less surely";
    }
    findings_.push_back(sentence + ": " + decision_.Outcome(response_.baseline()));
  }

  void AddStrongest() {
    std::vector<v1::Span> units;
    for (const int index : response_.strongest()) {
      if (index >= 0 && index < response_.units_size()) units.push_back(response_.units(index));
    }
    if (units.empty()) return;
    quoted_.insert(quoted_.end(), units.begin(), units.end());
    const Sentence against = decision_.IsWhyNot() ? " against " + Target() : "";
    findings_.push_back("The strongest evidence" + against + " is " +
                        QuotePhrases(input_, units, full_) + ".");
  }

  void AddPartRead() {
    const v1::Windows& windows = response_.windows();
    const v1::Truncation& cut = response_.truncation();
    if (windows.has_chosen()) {
      findings_.emplace_back(
          absl::StrCat("The text was read in ", Count(windows.windows_size(), "window"),
                       ", numbered from 0. This answer is for window ", windows.chosen(), "."));
    } else if (cut.original_tokens() > 0) {
      findings_.emplace_back(absl::StrCat("The text was cut: the model read ", cut.kept_tokens(),
                                          " of its ", cut.original_tokens(), " tokens."));
    }
  }

  // Almost any word can be enough for a model's default label. So unless a flip confirms the
  // strongest unit, all the strongest are worth naming.
  bool StrongestAddsEvidence() const {
    const auto in_no_set = [&](int unit) {
      return std::ranges::count(response_.enough().unit_indexes(), unit) == 0 &&
             std::ranges::count(response_.flip().unit_indexes(), unit) == 0;
    };
    if (!response_.flip().found()) return std::ranges::any_of(response_.strongest(), in_no_set);
    return !response_.strongest().empty() && in_no_set(response_.strongest(0));
  }

  // The phrases of `evidence`, which are then marked in the text.
  std::vector<v1::Span> Quote(const v1::Evidence& evidence) {
    quoted_.insert(quoted_.end(), evidence.spans().begin(), evidence.spans().end());
    return Phrases({evidence.spans().begin(), evidence.spans().end()});
  }

  std::vector<v1::Span> Phrases(std::vector<v1::Span> units) const {
    return JoinNeighbours(input_, std::move(units), response_.settings().unit());
  }

  Sentence Outcome(const v1::Evidence& evidence) const {
    Sentence outcome = decision_.Outcome(evidence.prediction());
    if (!evidence.minimal() && evidence.spans_size() > 1) {
      outcome += absl::StrCat(" Some of these ", unit_, "s may not be needed.");
    }
    return outcome;
  }

  Sentence Target() const { return Sentence::Label(response_.target().label()); }

  const v1::Input& input_;
  const v1::WhyResponse& response_;
  const Decision decision_;
  const bool full_;
  const std::string unit_;
  const std::string protected_;
  const bool cut_short_;

  std::vector<Sentence> findings_;
  std::vector<v1::Span> quoted_;
};

}  // namespace

Answer AnswerOf(const v1::Input& input, const v1::WhyResponse& response, bool full) {
  return Findings(input, response, full).Write();
}

bool IsPartEnough(const v1::WhyResponse& response) {
  const int size = response.enough().spans_size();
  return size == 1 || (size > 1 && size < response.units_size());
}

}  // namespace pith::cli
