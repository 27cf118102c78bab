// Wording that the terminal and the pages share. Nothing here holds a user's text, except
// RecordName(), which is printable.
#pragma once

#include <string>
#include <vector>

#include "client/command/records/records.h"
#include "pith/v1/explain.pb.h"

namespace pith::cli {

// Its id, or else its line.
std::string RecordName(const Record& record);

std::string UnitNoun(const v1::Settings& settings);
std::string Probability(double value, v1::Head head);
std::string Difference(double value);

std::string MetricName(v1::Metric metric);
// Empty for a metric that this release does not know.
std::string MetricMeaning(v1::Metric metric, const v1::Settings& settings);

// The score, and a sign for why its search stopped, which Footnotes() explains.
std::string MarkedScore(const v1::Explanation& found);
std::string AnchorNote(const v1::Anchor& anchor);
std::string SmallestNote(const v1::Explanation& found, const v1::Settings& settings);
std::vector<std::string> Footnotes(const v1::ExplainResponse& response);
// Empty if nothing was cut.
std::string TruncationNote(const v1::Truncation& truncation, const v1::Windows& windows);

// One for all metrics, unless they differ.
std::vector<const v1::Salience*> DistinctSaliences(const v1::ExplainResponse& response);
std::string SalienceTitle(const v1::ExplainResponse& response, const v1::Salience& salience);
// Empty if the method has no such check.
std::string CompletenessNote(const v1::Salience& salience);

// "2 words · 3 evaluations in 2 passes · 25 ms".
std::string UsageText(const v1::Settings& settings, const v1::Usage& usage);

}  // namespace pith::cli
