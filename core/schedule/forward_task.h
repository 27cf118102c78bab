#pragma once

#include <memory>

#include "core/schedule/backend.h"
#include "core/schedule/masked_sequences.h"
#include "core/schedule/task.h"

namespace pith::schedule {

// Runs the masks of `round`. `done` is called as Evaluator::Evaluate() calls it, but with
// MaskedSequences::rows_per_mask rows for each.
std::unique_ptr<Task> MakeForwardTask(std::shared_ptr<const Backend> backend,
                                      std::shared_ptr<const MaskedSequences> input,
                                      explain::Round round, explain::Evaluator::Done done);

// Fills the prefix of `input`, and then calls `done`, whose logits mean nothing.
std::unique_ptr<Task> MakePrefixTask(std::shared_ptr<const Backend> backend,
                                     const MaskedSequences& input, explain::Evaluator::Done done);

}  // namespace pith::schedule
