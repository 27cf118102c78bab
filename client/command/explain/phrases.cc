#include "client/command/explain/phrases.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "client/command/flags/values.h"
#include "client/command/terminal/layout.h"
#include "client/command/terminal/printable.h"

namespace pith::cli {
namespace {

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
  if (found.optimal()) return &kOptimalSign;
  if (found.stop_reason() == v1::STOP_REASON_DEADLINE) return &kDeadlineSign;
  if (found.stop_reason() == v1::STOP_REASON_STALLED) return &kStalledSign;
  if (found.has_smallest()) return nullptr;  // SmallestNote() covers it.
  return found.stop_reason() == v1::STOP_REASON_COMPLETE ? &kCompleteSign : nullptr;
}

double Seconds(const google::protobuf::Duration& time) {
  return time.seconds() + time.nanos() / 1e9;
}

}  // namespace

std::string RecordName(const Record& record) {
  if (record.id.empty()) return absl::StrCat("line ", record.line);
  const bool plain_string = record.id.starts_with('"') && record.id.find('\\') == std::string::npos;
  return Printable(plain_string ? record.id.substr(1, record.id.size() - 2) : record.id);
}

std::string UnitNoun(const v1::Settings& settings) {
  const bool named = settings.unit() != v1::UNIT_UNSPECIFIED && v1::Unit_IsValid(settings.unit());
  return named ? EnumName(v1::Unit_descriptor(), settings.unit()) : "unit";
}

std::string Probability(double value, v1::Head head) {
  if (head == v1::HEAD_REGRESSION) return absl::StrFormat("%.4f", value);
  if (value >= 0.9995 && value < 1) return ">99.9%";
  if (value > 0 && value < 0.0005) return "<0.1%";
  return absl::StrFormat("%.1f%%", 100 * value);
}

std::string Difference(double value) { return absl::StrFormat("%+.4f", value); }

std::string MetricName(v1::Metric metric) {
  std::string name = EnumName(v1::Metric_descriptor(), metric);
  name[0] = absl::ascii_toupper(name[0]);
  return name;
}

std::string MetricMeaning(v1::Metric metric, const v1::Settings& settings) {
  const std::string units = UnitNoun(settings) + "s";
  const char* quantity = settings.head() == v1::HEAD_REGRESSION ? "output" : "probability";
  if (metric == v1::METRIC_SUFFICIENCY) {
    return absl::StrCat(quantity, " lost with only these ", units, " (lower is better)");
  }
  if (metric == v1::METRIC_COMPREHENSIVENESS) {
    return absl::StrCat(quantity, " lost without these ", units, " (higher is better)");
  }
  return "";
}

std::string MarkedScore(const v1::Explanation& found) {
  const StopSign* stop = SignOf(found);
  return Difference(found.score()) + (stop == nullptr ? "" : stop->sign);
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
    job = absl::StrCat("loses at most ", settings.tolerance());
  } else if (settings.has_threshold()) {
    const bool rises = found.score() + found.masked_probability() < settings.threshold() &&
                       !(smallest.found() && found.count() == 0);
    job = absl::StrCat("takes the label ", rises ? "over " : "under ", settings.threshold(),
                       " when removed");
  }
  if (!smallest.found()) {
    return absl::StrCat(smallest.proven() ? "No set " : "No set was found that ", job,
                        ". This one came closest.");
  }
  if (smallest.proven()) return absl::StrCat("Minimal: no smaller set ", job, ".");
  return absl::StrCat("The smallest found that ", job, ". Any has at least ",
                      Count(smallest.lower_bound(), UnitNoun(settings)), ".");
}

std::vector<std::string> Footnotes(const v1::ExplainResponse& response) {
  std::vector<std::string> notes;
  for (const StopSign* stop : {&kOptimalSign, &kDeadlineSign, &kCompleteSign, &kStalledSign}) {
    if (std::ranges::count(response.explanations(), stop, SignOf) > 0) {
      notes.push_back(absl::StrCat(stop->sign, " ", stop->meaning));
    }
  }
  const std::string cut = TruncationNote(response.truncation(), response.windows());
  if (!cut.empty()) notes.push_back(cut);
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

std::vector<const v1::Salience*> DistinctSaliences(const v1::ExplainResponse& response) {
  std::vector<const v1::Salience*> distinct;
  for (const v1::Salience& salience : response.saliences()) {
    if (distinct.empty() ||
        !std::ranges::equal(salience.importances(), distinct.back()->importances())) {
      distinct.push_back(&salience);
    }
  }
  return distinct;
}

std::string SalienceTitle(const v1::ExplainResponse& response, const v1::Salience& salience) {
  if (DistinctSaliences(response).size() == 1) return "Salience";
  return "Salience for " + EnumName(v1::Metric_descriptor(), salience.metric());
}

std::string CompletenessNote(const v1::Salience& salience) {
  if (!salience.has_completeness_error()) return "";
  return absl::StrFormat(
      "Completeness error: %+.2g. If that is far from 0, raise --budget, and any --steps.",
      salience.completeness_error());
}

std::string UsageText(const v1::Settings& settings, const v1::Usage& usage) {
  std::string text =
      absl::StrCat(Count(usage.units(), UnitNoun(settings)), " · ",
                   Count(usage.evaluations(), "evaluation"), " in ", Count(usage.passes(), "pass"));
  if (usage.backward_passes() > 0)
    absl::StrAppend(&text, " (", usage.backward_passes(), " backward)");
  if (settings.has_early_stopping()) {
    absl::StrAppend(&text, " · ", usage.unspent_evaluations(), " unspent");
  }
  if (usage.language_model_passes() > 0) {
    absl::StrAppend(&text, " · ", Count(usage.language_model_passes(), "language model pass"));
  }
  const double seconds = Seconds(usage.queue_time()) + Seconds(usage.compute_time());
  return absl::StrCat(text, " · ",
                      seconds < 1 ? absl::StrFormat("%.0f ms", seconds * 1000)
                                  : absl::StrFormat("%.1f s", seconds));
}

}  // namespace pith::cli
