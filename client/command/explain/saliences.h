// Which importances of a reply the terminal and the page chart, and their captions.
#pragma once

#include <string>
#include <vector>

#include "pith/v1/explain.pb.h"

namespace pith::cli {

// Says why the reply's saliences cannot be trusted to rank its units. Empty if they can, or if it
// has none.
std::string UntrustedSalienceNote(const v1::ExplainResponse& response);

// Those that can be trusted: one for all metrics, unless they differ. One that is all zeros says
// nothing, and is left out.
std::vector<const v1::Salience*> ChartedSaliences(const v1::ExplainResponse& response);

std::string SalienceTitle(const v1::ExplainResponse& response, const v1::Salience& salience);
// Empty if the method has no such check.
std::string CompletenessNote(const v1::Salience& salience);

}  // namespace pith::cli
