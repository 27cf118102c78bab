#include "core/schedule/batch_policy.h"

#include <algorithm>
#include <functional>
#include <queue>
#include <utility>

namespace pith::schedule {
namespace {

// Rows of one request share their distinct tokens, so a request gets several rows at a time.
constexpr int kQuantaPerBatch = 8;

}  // namespace

std::vector<int> ChooseBatch(std::span<const Waiting> waiting, int max_tokens) {
  const Waiting& leader = *std::ranges::min_element(waiting, {}, &Waiting::served);
  max_tokens = std::min(max_tokens, leader.max_tokens);

  using Entry = std::pair<double, int>;  // Tokens served, and the index in `waiting`.
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
  for (int index = 0; index < std::ssize(waiting); ++index) {
    const Waiting& request = waiting[index];
    const bool can_join = request.model == leader.model && !request.exclusive && !leader.exclusive;
    if (can_join || &request == &leader) queue.emplace(request.served, index);
  }

  std::vector<int> taken(waiting.size(), 0);
  int tokens = 0;
  while (!queue.empty()) {
    const auto [served, index] = queue.top();
    queue.pop();
    const std::span<const int> lengths = waiting[index].lengths;
    const auto fits = [&] {
      return taken[index] < std::ssize(lengths) &&
             (tokens == 0 || tokens + lengths[taken[index]] <= max_tokens);
    };
    const int before = tokens;
    while (fits() && tokens - before <= max_tokens / kQuantaPerBatch)
      tokens += lengths[taken[index]++];
    if (fits()) queue.emplace(served + (tokens - before), index);
  }
  return taken;
}

}  // namespace pith::schedule
