#pragma once

#include <functional>
#include <memory>

#include "core/explain/method.h"
#include "core/explain/problem.h"

namespace pith::explain {

using MakeSearch = std::function<std::unique_ptr<Method>(const Problem&)>;

// What is left of `problem` for the search, once the ranked sets are paid for.
Problem LessRankedSets(Problem problem);

// Guards a search that starts from random sets against a deadline that leaves it no time to improve
// on them. Once the whole input has been scored, it asks `hurried` whether that may happen. If not,
// it is make(problem). If so, it first scores the faded gradient's top units at each level, and
// then runs make(LessRankedSets(problem)). Each cell keeps the better of the two sets.
std::unique_ptr<Method> RankedFirst(const Problem& problem, MakeSearch make,
                                    std::function<bool()> hurried);

}  // namespace pith::explain
