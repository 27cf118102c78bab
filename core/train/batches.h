#pragma once

#include <span>
#include <vector>

#include "core/explain/mask.h"
#include "core/schedule/backend.h"
#include "core/train/options.h"

namespace pith::train {

// An example under a mask.
struct Row {
  const Example* example = nullptr;
  explain::Mask mask;
};

// A micro-batch: the rows that run in one pass.
struct Chunk {
  schedule::Batch batch;
  std::vector<const Example*> examples;  // By row of the batch.
};

// The rows of step `step`: `batch`'s examples, and their counterfactuals if the recipe has any.
std::vector<Row> StepRows(std::span<const Example> examples, std::span<const int> batch,
                          const Options& options, std::int64_t step);

// Packs `rows` into equally full chunks of about `max_tokens` at most. That bounds the memory of a
// pass, and how long a request waits for one, whatever the batch size.
std::vector<Chunk> MakeChunks(std::span<const Row> rows, int max_tokens);

}  // namespace pith::train
