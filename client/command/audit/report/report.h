// The three forms of an audit's results: for programs, for a browser and for a terminal.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/command/audit/cases/cases.h"
#include "client/command/audit/findings/changes.h"
#include "client/command/audit/findings/findings.h"

namespace pith::audit {

struct Results {
  const cli::Options& options;
  const Cases& cases;
  const Intake& intake;
  std::vector<Findings> findings;  // By model.
  std::optional<Changes> changes;
};

// docs/audit.md describes it. `indent` is as in nlohmann::json::dump().
std::string ToJson(const Results& results, int indent);

std::string ToPage(const Results& results);

// A few sentences on one model, and on what changed, which the page and the terminal both show.
std::vector<std::string> Summarize(const Results& results, std::size_t model);
std::vector<std::string> SummarizeChanges(const Results& results, const Changes& changes);

std::string ToTerminal(const Results& results, const cli::Style& style);

// "85%", or a dash if there is no total.
std::string Percent(const Share& share);
// "85% (77–91)".
std::string PercentWithInterval(const Share& share);
// At most `most` characters, and then "…".
std::string Shortened(const std::string& text, std::size_t most);

}  // namespace pith::audit
