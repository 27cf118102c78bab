#pragma once

#include <set>
#include <utility>

#include "client/command/audit/cases/cases.h"
#include "client/command/audit/findings/phrases.h"

namespace pith::audit {

using Candidate = std::pair<int, Phrase>;  // With its label.

// The phrases that are worth counting exactly: those that often decide a label or an error, and the
// pairs of a frequent word with its usual companions. Takes bounded memory.
std::set<Candidate> CandidatesOf(const Cases& cases, std::size_t model);

}  // namespace pith::audit
