#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "core/schedule/backend.h"
#include "core/schedule/sequence.h"

namespace pith::schedule {

// What a task's masks act on. Its rows take the sequences in turn, which all have the same units
// with the same numbers of tokens.
struct MaskedSequences {
  explicit MaskedSequences(std::vector<Sequence> all, int rows = 1,
                           std::shared_ptr<Prefix> shared = nullptr)
      : sequences(std::move(all)),
        lengths(sequences.front()),
        rows_per_mask(rows),
        prefix(std::move(shared)) {}

  const Sequence& SequenceOf(int row) const { return sequences[row % sequences.size()]; }
  int prefix_tokens() const { return prefix ? prefix->tokens : 0; }

  std::vector<Sequence> sequences;
  RowLengths lengths;  // Of the first.
  int rows_per_mask;
  // Of a decoder's only sequence. It is filled before any other task runs. May be null.
  std::shared_ptr<Prefix> prefix;
};

}  // namespace pith::schedule
