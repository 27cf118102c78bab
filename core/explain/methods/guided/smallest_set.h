#pragma once

#include <memory>

#include "core/explain/methods/guided/metric_search.h"

namespace pith::explain {

// Finds as small a set as it can that meets `problem.smallest`. The set is proven minimal once
// every smaller one has been tried.
std::unique_ptr<MetricSearch> MakeSmallestSearch(const Problem& problem, Metric metric);

}  // namespace pith::explain
