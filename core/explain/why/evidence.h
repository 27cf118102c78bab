#pragma once

#include <vector>

#include "core/explain/mask.h"

namespace pith::explain {

// A set that meets its goal on the exact model.
struct Evidence {
  Mask set;
  std::vector<float> logits;  // With the set kept alone, or with it removed.
  bool minimal = false;       // It fails without any one member.
  bool proven = false;        // Every smaller set fails.
};

}  // namespace pith::explain
