#pragma once

#include <vector>

#include "client/command/audit/cases/cases.h"
#include "client/command/audit/findings/findings.h"

namespace pith::audit {

// Each model's findings, before any test. A phrase that leads for one model is counted for all that
// have its label.
std::vector<Findings> Tally(const Cases& cases, const cli::AuditFlags& flags, std::uint64_t seed);

}  // namespace pith::audit
