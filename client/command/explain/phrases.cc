#include "client/command/explain/phrases.h"

#include <algorithm>
#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "client/command/explain/saliences.h"
#include "client/command/flags/values.h"
#include "client/command/replies/warnings.h"
#include "client/command/replies/wording.h"
#include "client/command/terminal/layout.h"

namespace pith::cli {
namespace {

// Scores that are this close count as the same.
constexpr double kSameScore = 0.01;

struct StopSign {
  const char* sign;
  const char* meaning;
};

constexpr StopSign kOptimalSign = {"*", "Optimal: every set of this size was tried."};
constexpr StopSign kDeadlineSign = {"~", "The best found before the time limit."};
constexpr StopSign kCompleteSign = {"†",
                                    "The method came to its end: more budget changes nothing."};
constexpr StopSign kStalledSign = {"‡", "Stopped early: it was no longer improving."};

const StopSign* SignOf(const v1::Explanation& found) {
  if (found.smallest().found() && found.count() == 0) return nullptr;  // It took no search.
  if (found.optimal()) return &kOptimalSign;
  if (found.stop_reason() == v1::STOP_REASON_DEADLINE) return &kDeadlineSign;
  if (found.stop_reason() == v1::STOP_REASON_STALLED) return &kStalledSign;
  if (found.has_smallest()) return nullptr;  // SmallestNote() covers it.
  return found.stop_reason() == v1::STOP_REASON_COMPLETE ? &kCompleteSign : nullptr;
}

bool IsTargetUnassigned(const v1::ExplainResponse& response) {
  const v1::Settings& settings = response.settings();
  const bool decides = settings.has_threshold() || (settings.head() != v1::HEAD_REGRESSION &&
                                                    settings.head() != v1::HEAD_LIKELIHOOD);
  return decides && response.has_target() && !response.target().selected();
}

}  // namespace

std::string MetricName(v1::Metric metric) {
  std::string name = EnumName(v1::Metric_descriptor(), metric);
  name[0] = absl::ascii_toupper(name[0]);
  return name;
}

std::string MetricMeaning(v1::Metric metric, const v1::Settings& settings) {
  const std::string units = UnitNoun(settings) + "s";
  const char* quantity = settings.head() == v1::HEAD_REGRESSION ? "output" : "probability";
  if (settings.head() == v1::HEAD_LIKELIHOOD) quantity = "log-odds";
  if (metric == v1::METRIC_SUFFICIENCY) {
    return absl::StrCat(quantity, " lost with only these ", units, " (lower is better)");
  }
  if (metric == v1::METRIC_COMPREHENSIVENESS) {
    return absl::StrCat(quantity, " lost without these ", units, " (higher is better)");
  }
  return "";
}

std::string MarkedScore(const v1::Explanation& found, const v1::Settings& settings) {
  const StopSign* stop = SignOf(found);
  return Difference(ShownScore(found, settings)) + (stop == nullptr ? "" : stop->sign);
}

std::string AnchorNote(const v1::Anchor& anchor) {
  return absl::StrFormat("%s: precision %.1f%% (at least %.1f%%) in %s",
                         anchor.found() ? "Anchor" : "No anchor", 100 * anchor.precision(),
                         100 * anchor.lower_bound(), Count(anchor.samples(), "sample"));
}

std::string SmallestNote(const v1::Explanation& found, const v1::Settings& settings) {
  const v1::Smallest& smallest = found.smallest();
  std::string job = "changes the label when removed";
  if (found.metric() == v1::METRIC_SUFFICIENCY) {
    job = absl::StrCat("loses at most ", settings.tolerance(),
                       settings.head() == v1::HEAD_LIKELIHOOD ? " times the probability" : "");
  } else if (settings.has_threshold()) {
    const bool rises = found.score() + found.masked_probability() < settings.threshold();
    job = absl::StrCat("takes the label ", rises ? "over " : "under ", settings.threshold(),
                       " when removed");
  }
  if (!smallest.found()) {
    return absl::StrCat(smallest.proven() ? "No set " : "No set was found that ", job,
                        ". This one came closest.");
  }
  if (found.count() == 0 && found.metric() == v1::METRIC_SUFFICIENCY) {
    return absl::StrCat("With every ", UnitNoun(settings), " removed, the model already ", job,
                        ". `pith why` shows the strongest evidence.");
  }
  if (smallest.proven()) return absl::StrCat("Minimal: no smaller set ", job, ".");
  if (smallest.lower_bound() == 0) return absl::StrCat("The smallest found that ", job, ".");
  return absl::StrCat("The smallest found that ", job, ". Any has at least ",
                      Count(smallest.lower_bound(), UnitNoun(settings)), ".");
}

bool IsVacuous(const v1::ExplainResponse& response, const v1::Explanation& found) {
  return found.smallest().found() && found.count() == 0 && IsTargetUnassigned(response);
}

std::optional<Sentence> NotPredictedNote(const v1::ExplainResponse& response) {
  if (!IsTargetUnassigned(response) ||
      std::ranges::none_of(response.explanations(), &v1::Explanation::has_smallest)) {
    return std::nullopt;
  }
  std::vector<std::string> verbs;
  for (const v1::Explanation& found : response.explanations()) {
    if (!IsVacuous(response, found)) continue;
    verbs.emplace_back(found.metric() == v1::METRIC_SUFFICIENCY ? "keep" : "remove");
  }
  const v1::Settings& settings = response.settings();
  const std::string& label = response.target().label();
  const bool by_threshold = settings.has_threshold() || settings.head() == v1::HEAD_SIGMOID;
  Sentence note = Sentence::Label(label);
  note += by_threshold ? " is below the threshold" : " is not the prediction";
  if (!verbs.empty()) note += ", so there is nothing to " + absl::StrJoin(verbs, " or ");
  note += ". To ask why not: pith why --target " + ShellWord(label);
  if (settings.has_threshold()) note += absl::StrCat(" --threshold ", settings.threshold());
  return note;
}

bool IsPadded(const v1::ExplainResponse& response) {
  const auto is_padded = [&](const v1::Explanation& smaller) {
    bool has_larger = false;
    for (const v1::Explanation& found : response.explanations()) {
      if (found.metric() != smaller.metric()) continue;
      const v1::Settings& settings = response.settings();
      if (std::abs(ShownScore(found, settings) - ShownScore(smaller, settings)) > kSameScore)
        return false;
      has_larger |= found.count() > smaller.count();
    }
    return has_larger;
  };
  return std::ranges::any_of(response.explanations(), is_padded);
}

std::vector<std::string> WarningsOf(const v1::ExplainResponse& response) {
  if (NotPredictedNote(response))
    return InputWarnings(response.warnings(), {"TARGET_NOT_PREDICTED"});
  return InputWarnings(response.warnings());
}

std::vector<std::string> Footnotes(const v1::ExplainResponse& response) {
  std::vector<std::string> notes;
  for (const StopSign* stop : {&kOptimalSign, &kDeadlineSign, &kCompleteSign, &kStalledSign}) {
    if (std::ranges::count(response.explanations(), stop, SignOf) > 0) {
      notes.push_back(absl::StrCat(stop->sign, " ", stop->meaning));
    }
  }
  notes.push_back(UntrustedSalienceNote(response));
  notes.push_back(TruncationNote(response.truncation(), response.windows()));
  std::erase(notes, "");
  return notes;
}

std::string TruncationNote(const v1::Truncation& truncation, const v1::Windows& windows) {
  const std::string parts = Count(windows.windows_size(), "window");
  if (windows.has_chosen()) {
    return absl::StrCat("Window ", windows.chosen(), " of ", parts,
                        ", counted from 0: ", truncation.kept_tokens(), " of ",
                        truncation.original_tokens(), " tokens.");
  }
  if (!windows.windows().empty()) return absl::StrCat("The model would read this in ", parts, ".");
  if (truncation.original_tokens() == 0) return "";
  return absl::StrCat("Truncated: the model read ", truncation.kept_tokens(), " of ",
                      truncation.original_tokens(), " tokens.");
}

}  // namespace pith::cli
