#pragma once

#include <vector>

#include "client/command/audit/cases/gold.h"
#include "client/command/audit/cases/spool.h"
#include "client/command/audit/cases/subject.h"

namespace pith::audit {

// All that the findings are drawn from.
struct Cases {
  const std::vector<Subject>& subjects;
  const Spool& spool;
  const Gold& gold;

  // But for those that --skip_labels leaves out.
  template <typename Visit>
  void ForEach(Visit visit) const {
    spool.ForEach([&](Spool::Place place, const Case& input) {
      if (!gold.Skips(input)) visit(place, input);
    });
  }
};

}  // namespace pith::audit
