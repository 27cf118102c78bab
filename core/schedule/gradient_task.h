#pragma once

#include <memory>

#include "core/schedule/gradient_backend.h"
#include "core/schedule/sequence.h"
#include "core/schedule/task.h"

namespace pith::schedule {

// Runs the probes of `round` on `sequence`. `done` is called as Evaluator::Differentiate() calls
// it.
std::unique_ptr<Task> MakeGradientTask(std::shared_ptr<const GradientBackend> backend,
                                       Sequence sequence, explain::GradientRound round,
                                       explain::Evaluator::GradientsDone done);

}  // namespace pith::schedule
