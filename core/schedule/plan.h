// The scheduler's policy, as a function from what is waiting to what runs next.
#pragma once

#include <limits>
#include <span>
#include <vector>

namespace pith::schedule {

// One request with rows to run.
struct Waiting {
  const void* model = nullptr;   // Only rows of one model can share a batch.
  bool exclusive = false;        // Its rows share a batch with no other request's.
  double served = 0;             // The tokens that it has had, on the scheduler's clock.
  std::span<const int> lengths;  // Of its rows, in order. Not empty.
  int max_tokens = std::numeric_limits<int>::max();  // Its model's own limit on a batch.
};

// How many rows of each request, from the front, form the next batch.
//
// The request that has had the fewest tokens decides the model. Rows are then added in turns of
// about an eighth of the batch, always from the request that has had the fewest, while they fit in
// `max_tokens`. A row longer than that runs alone when its turn comes. An exclusive request's
// batches depend on its rows alone.
std::vector<int> PlanBatch(std::span<const Waiting> waiting, int max_tokens);

}  // namespace pith::schedule
