#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "core/schedule/backend.h"
#include "core/schedule/sequence.h"
#include "core/schedule/task.h"

namespace pith::schedule {

// What masks act on: one sequence for all of them, or one for each. Those differ only in their ids,
// unless they have no units.
struct MaskedSequences {
  explicit MaskedSequences(std::vector<Sequence> all)
      : sequences(std::move(all)), lengths(sequences.front()) {}

  std::vector<Sequence> sequences;
  RowLengths lengths;
};

// Runs the masks of `round`. `done` is called as Evaluator::Evaluate() calls it.
std::unique_ptr<Task> MakeForwardTask(std::shared_ptr<const Backend> backend,
                                      std::shared_ptr<const MaskedSequences> input,
                                      explain::Round round, explain::Evaluator::Done done);

}  // namespace pith::schedule
