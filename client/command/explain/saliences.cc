#include "client/command/explain/saliences.h"

#include <algorithm>
#include <cstdint>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "client/command/flags/values.h"
#include "client/command/replies/warnings.h"
#include "client/command/replies/wording.h"
#include "client/command/terminal/layout.h"

namespace pith::cli {
namespace {

// These take their salience from one gradient, which no budget or time limit makes worse.
bool UsesOneGradient(v1::Method method) {
  return method == v1::METHOD_VANILLA_GRADIENT || method == v1::METHOD_FADED_GRADIENT ||
         method == v1::METHOD_GUIDED_SEARCH;
}

// Empty if there is none.
std::string DoubtAboutSalience(const v1::ExplainResponse& response) {
  const v1::Method method = response.settings().method();
  // Without its gradient, all that Guided Search could report is a fit to the few sets it tried.
  if (method == v1::METHOD_GUIDED_SEARCH && response.usage().backward_passes() == 0) {
    return "the search ran without its gradient.";
  }
  if (!UsesOneGradient(method) && HasWarning(response.warnings(), kSearchCutShort)) {
    return "the time limit came too soon.";
  }
  // A linear fit needs more samples than it has coefficients.
  const std::int64_t samples = response.usage().evaluations() / response.saliences_size();
  if (method == v1::METHOD_LIME && samples <= response.units_size()) {
    return absl::StrCat(Count(samples, "evaluation"), " cannot rank ",
                        Count(response.units_size(), UnitNoun(response.settings())),
                        ". Raise --budget.");
  }
  return "";
}

}  // namespace

std::string UntrustedSalienceNote(const v1::ExplainResponse& response) {
  if (response.saliences().empty()) return "";
  const std::string doubt = DoubtAboutSalience(response);
  return doubt.empty() ? "" : "Salience is not shown: " + doubt;
}

std::vector<const v1::Salience*> ChartedSaliences(const v1::ExplainResponse& response) {
  std::vector<const v1::Salience*> distinct;
  if (!UntrustedSalienceNote(response).empty()) return distinct;
  for (const v1::Salience& salience : response.saliences()) {
    if (std::ranges::count(salience.importances(), 0.0) == salience.importances_size()) continue;
    if (distinct.empty() ||
        !std::ranges::equal(salience.importances(), distinct.back()->importances())) {
      distinct.push_back(&salience);
    }
  }
  return distinct;
}

std::string SalienceTitle(const v1::ExplainResponse& response, const v1::Salience& salience) {
  if (ChartedSaliences(response).size() == 1) return "Salience";
  return "Salience for " + EnumName(v1::Metric_descriptor(), salience.metric());
}

std::string CompletenessNote(const v1::Salience& salience) {
  if (!salience.has_completeness_error()) return "";
  return absl::StrFormat(
      "Completeness error: %+.2g. If that is far from 0, raise --budget, and any --steps.",
      salience.completeness_error());
}

}  // namespace pith::cli
