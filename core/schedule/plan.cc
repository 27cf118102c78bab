#include "core/schedule/plan.h"

#include <algorithm>
#include <functional>
#include <queue>
#include <utility>

namespace pith::schedule {
namespace {

// Rows of one request share their distinct tokens, so a turn is several rows and not one.
constexpr int kTurnsPerBatch = 8;

}  // namespace

std::vector<int> PlanBatch(std::span<const Waiting> waiting, int max_tokens) {
  const Waiting& leader = *std::ranges::min_element(waiting, {}, &Waiting::served);
  max_tokens = std::min(max_tokens, leader.max_tokens);

  using Turn = std::pair<double, int>;  // Tokens had, and the index in `waiting`.
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
  for (int index = 0; index < std::ssize(waiting); ++index) {
    const Waiting& request = waiting[index];
    const bool can_join = request.model == leader.model && !request.exclusive && !leader.exclusive;
    if (can_join || &request == &leader) turns.emplace(request.served, index);
  }

  std::vector<int> taken(waiting.size(), 0);
  int tokens = 0;
  while (!turns.empty()) {
    const auto [served, index] = turns.top();
    turns.pop();
    const std::span<const int> lengths = waiting[index].lengths;
    const auto fits = [&] {
      return taken[index] < std::ssize(lengths) &&
             (tokens == 0 || tokens + lengths[taken[index]] <= max_tokens);
    };
    const int before = tokens;
    while (fits() && tokens - before <= max_tokens / kTurnsPerBatch)
      tokens += lengths[taken[index]++];
    if (fits()) turns.emplace(served + (tokens - before), index);
  }
  return taken;
}

}  // namespace pith::schedule
