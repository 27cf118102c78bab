#include "client/command/replies/wording.h"

#include <cmath>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "client/command/flags/values.h"
#include "client/command/terminal/layout.h"
#include "client/command/terminal/printable.h"

namespace pith::cli {
namespace {

double Seconds(const google::protobuf::Duration& time) {
  return time.seconds() + time.nanos() / 1e9;
}

// For printing with four decimals.
double WithoutNegativeZero(double value) { return std::abs(value) < 0.00005 ? 0 : value; }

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
  if (head == v1::HEAD_REGRESSION) return absl::StrFormat("%.4f", WithoutNegativeZero(value));
  if (value >= 0.9995) return ">99.9%";
  if (head == v1::HEAD_LIKELIHOOD && value < kLeastLikelihood) return "<1e-300";
  // A whole text's probability is often far smaller, and still says much.
  if (value < 0.0005) return head == v1::HEAD_LIKELIHOOD ? absl::StrFormat("%.1e", value) : "<0.1%";
  return absl::StrFormat("%.1f%%", 100 * value);
}

std::string ProbabilityInWords(double value, v1::Head head) {
  return absl::StrReplaceAll(Probability(value, head), {{">", "over "}, {"<", "under "}});
}

std::string Difference(double value) {
  return absl::StrFormat("%+.4f", WithoutNegativeZero(value));
}

std::string UsageText(const v1::Settings& settings, const v1::Usage& usage) {
  std::string text =
      absl::StrCat(Count(usage.units(), UnitNoun(settings)), " · ",
                   Count(usage.evaluations(), "evaluation"), " in ", Count(usage.passes(), "pass"));
  std::vector<std::string> kinds;
  if (usage.draft_passes() > 0) kinds.push_back(absl::StrCat(usage.draft_passes(), " draft"));
  if (usage.backward_passes() > 0) {
    kinds.push_back(absl::StrCat(usage.backward_passes(), " backward"));
  }
  if (!kinds.empty()) absl::StrAppend(&text, " (", absl::StrJoin(kinds, ", "), ")");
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
