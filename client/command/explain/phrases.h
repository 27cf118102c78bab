// Wording of explanations, which the terminal and the page share. No string here holds a user's
// text, except those of WarningsOf().
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/command/replies/sentence.h"
#include "pith/v1/explain.pb.h"

namespace pith::cli {

std::string MetricName(v1::Metric metric);
// Empty for a metric that this release does not know.
std::string MetricMeaning(v1::Metric metric, const v1::Settings& settings);

// The score, and a sign for why its search stopped, which Footnotes() explains.
std::string MarkedScore(const v1::Explanation& found, const v1::Settings& settings);

// What people are shown of a score. A text's likelihood is often too small to move visibly.
inline double Shown(const v1::Settings& settings, double score, double weight_of_evidence) {
  return settings.head() == v1::HEAD_LIKELIHOOD ? weight_of_evidence : score;
}
template <typename Scored>
double ShownScore(const Scored& scored, const v1::Settings& settings) {
  return Shown(settings, scored.score(), scored.weight_of_evidence());
}
std::string AnchorNote(const v1::Anchor& anchor);
std::string SmallestNote(const v1::Explanation& found, const v1::Settings& settings);

// Whether `found` is a smallest set that is empty only because the model did not give the label.
// Such a set is not shown.
bool IsVacuous(const v1::ExplainResponse& response, const v1::Explanation& found);
// If smallest sets were asked for a label that the model did not give: says so, and what to ask.
std::optional<Sentence> NotPredictedNote(const v1::ExplainResponse& response);

// Whether a metric has sets of several sizes, which all score about the same.
bool IsPadded(const v1::ExplainResponse& response);

// The messages of the input's warnings that no note here covers.
std::vector<std::string> WarningsOf(const v1::ExplainResponse& response);
std::vector<std::string> Footnotes(const v1::ExplainResponse& response);
// Empty if nothing was cut.
std::string TruncationNote(const v1::Truncation& truncation, const v1::Windows& windows);

}  // namespace pith::cli
