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
  double served = 0;             // Its virtual time: the tokens that it has been served.
  std::span<const int> lengths;  // Of its rows, in order. Not empty.
  int max_tokens = std::numeric_limits<int>::max();  // Its model's own limit on a batch.
};

// How many rows of each request, from the front, form the next batch.
//
// This is fair queueing by tokens. The least served request decides the model. Rows are then added
// a quantum at a time, about an eighth of the batch, always from the least served request, while
// they fit in `max_tokens`. A row longer than that runs alone, once its request is the least
// served. An exclusive request's batches depend on its rows alone.
std::vector<int> ChooseBatch(std::span<const Waiting> waiting, int max_tokens);

}  // namespace pith::schedule
