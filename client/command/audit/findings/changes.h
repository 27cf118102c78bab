// What differs between two models. Their labels are matched by name.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "client/command/audit/cases/cases.h"
#include "client/command/audit/findings/findings.h"

namespace pith::audit {

// What a phrase that leads for either model does for each.
struct PhraseChange {
  Finding* before = nullptr;
  Finding* after = nullptr;
};

struct Changes {
  Kind changed;
  // By the first model's label, and then the second's.
  std::map<std::pair<int, int>, std::int64_t> moves;
  // Of the inputs whose label both models have.
  Kind fixed;
  Kind broken;
  // The greatest change in strength first.
  std::vector<PhraseChange> phrases;
};

Changes Compare(const Cases& cases, Findings& before, Findings& after);

}  // namespace pith::audit
