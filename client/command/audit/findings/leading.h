#pragma once

#include <cstddef>

#include "client/command/audit/findings/findings.h"

namespace pith::audit {

// From the counts in `findings`, chooses the `top` words of each label and of the errors, and half
// as many phrases.
void ChooseLeading(Findings& findings, std::size_t top);

// Call it after the tests.
void SetRefutedAside(Findings& findings);

}  // namespace pith::audit
