#include "core/explain/methods/table.h"

#include "core/base/error.h"

namespace pith::explain {

absl::StatusOr<std::unique_ptr<Method>> MethodInfo::Make(const Problem& problem,
                                                         OptionValues values) const {
  for (const MethodOption& option : options.subspan(values.size())) {
    values.push_back(option.default_value(problem));
  }
  PITH_RETURN_IF_ERROR(RequireBudget(problem, cost(problem, values)));
  return construct(problem, values);
}

}  // namespace pith::explain
