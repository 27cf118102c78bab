#pragma once

#include <memory>

#include "core/explain/method.h"
#include "core/explain/problem.h"

namespace pith::explain {

// What is left of `problem` for the search, once its finalists are paid for.
Problem LessFinalists(Problem problem);

// Runs the masks of `search`, which was made for LessFinalists(problem), on the model's draft. Then
// scores each cell's best set exactly, and its second best where that could win. No cell is
// answered until then, so every score that is reported is exact.
std::unique_ptr<Method> Drafted(const Problem& problem, std::unique_ptr<Method> search);

}  // namespace pith::explain
