#pragma once

#include <span>

#include "core/explain/evaluator.h"

namespace pith::explain {

// Runs the whole input and each distinct one of `masks` once. `done` is called as
// Evaluator::Evaluate() calls it, with the whole input's logits in row 0 and those of masks[i] in
// row i + 1.
void ScoreMasks(Evaluator& evaluator, int units, std::span<const Mask> masks, Evaluator::Done done);

}  // namespace pith::explain
