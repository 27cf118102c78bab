// The tests of a phrase: removing it, and putting it into inputs of other labels.
#pragma once

#include <vector>

#include "client/command/audit/cases/cases.h"
#include "client/command/audit/findings/findings.h"
#include "client/command/evaluate/study/runner.h"

namespace pith::audit {

// Fills in `removed` and `inserted` for each of `tested`, which are among the `findings` of
// `model`.
absl::Status RunTrials(const Cases& cases, std::size_t model, const Findings& findings,
                       const std::vector<Finding*>& tested, int trials, evaluate::Runner& runner);

}  // namespace pith::audit
