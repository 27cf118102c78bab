#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <google/protobuf/repeated_field.h>

namespace pith::cli {

// The indexes below `units` whose importance is not zero, by its size whatever its sign.
inline std::vector<int> StrongestFirst(const google::protobuf::RepeatedField<double>& importances,
                                       int units) {
  std::vector<int> order;
  for (int i = 0; i < std::min<int>(importances.size(), units); ++i) {
    if (std::abs(importances[i]) > 0) order.push_back(i);
  }
  std::ranges::sort(order, {}, [&](int i) { return std::pair(-std::abs(importances[i]), i); });
  return order;
}

}  // namespace pith::cli
