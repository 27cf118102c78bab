#include "core/explain/problem.h"

#include <string>

#include "core/base/error.h"

namespace pith::explain {

absl::Status RequireBudget(const Problem& problem, const Cost& cost) {
  const std::int64_t minimum = cost.passes;
  if (problem.budget_per_metric >= minimum) return absl::OkStatus();
  const std::string price =
      problem.cost_per_mask == 1 ? "" : Cat(", at ", problem.cost_per_mask, " evaluations a mask");
  const std::string advice = minimum <= kMaxBudget ? Cat(". Raise it to at least ", minimum, " or ")
                                                   : ". No budget is that large, so ";
  return InvalidArgument("BUDGET_TOO_SMALL",
                         Cat("budget_per_metric is ", problem.budget_per_metric, " but ", cost.need,
                             price, advice, cost.remedy, "."),
                         {{"budget_per_metric", problem.budget_per_metric}, {"minimum", minimum}});
}

}  // namespace pith::explain
