#pragma once

#include <memory>
#include <optional>

#include "core/schedule/gradient_backend.h"
#include "core/schedule/masked_sequences.h"
#include "core/schedule/task.h"

namespace pith::schedule {

// Runs the probes of `round` on `input`. `done` is called as Evaluator::Differentiate() calls it,
// but with MaskedSequences::rows_per_mask rows for each. If set, `objective` takes the place of the
// round's head and targets.
std::unique_ptr<Task> MakeGradientTask(std::shared_ptr<const GradientBackend> backend,
                                       std::shared_ptr<const MaskedSequences> input,
                                       explain::GradientRound round,
                                       std::optional<GradientBatch::Objective> objective,
                                       explain::Evaluator::GradientsDone done);

}  // namespace pith::schedule
