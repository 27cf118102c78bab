// Wording of explanations, which the terminal and the page share. No string here holds a user's
// text, except those of WarningsOf().
#pragma once

#include <string>
#include <vector>

#include "client/command/replies/sentence.h"
#include "pith/v1/explain.pb.h"

namespace pith::cli {

std::string MetricName(v1::Metric metric);
// Empty for a metric that this release does not know.
std::string MetricMeaning(v1::Metric metric, const v1::Settings& settings);

// The score, and a sign for why its search stopped, which Footnotes() explains.
std::string MarkedScore(const v1::Explanation& found);
std::string AnchorNote(const v1::Anchor& anchor);
std::string SmallestNote(const v1::Explanation& found, const v1::Settings& settings);

// Whether the empty set only does the job because the model did not give the label to begin with.
bool HasNothingToRemove(const v1::Explanation& found);
// What to say in place of such a set.
Sentence NothingToRemoveNote(const v1::ExplainResponse& response);

// Whether a metric has sets of several sizes, which all score about the same.
bool IsPadded(const v1::ExplainResponse& response);

// The messages of the input's warnings that no note here covers.
std::vector<std::string> WarningsOf(const v1::ExplainResponse& response);
std::vector<std::string> Footnotes(const v1::ExplainResponse& response);
// Empty if nothing was cut.
std::string TruncationNote(const v1::Truncation& truncation, const v1::Windows& windows);

// One for all metrics, unless they differ. One that is all zeros says nothing, and is left out.
std::vector<const v1::Salience*> DistinctSaliences(const v1::ExplainResponse& response);
std::string SalienceTitle(const v1::ExplainResponse& response, const v1::Salience& salience);
// Empty if the method has no such check.
std::string CompletenessNote(const v1::Salience& salience);

}  // namespace pith::cli
