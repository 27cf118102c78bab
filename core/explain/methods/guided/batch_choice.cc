#include "core/explain/methods/guided/batch_choice.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

namespace pith::explain {

void BatchChoice::Add(std::span<const float> merits, const std::function<double(double)>& gain,
                      double cost, int size) {
  Candidate& candidate = candidates_.emplace_back(Candidate{
      .best_merit = std::ranges::max(merits), .cost = cost, .size = size, .goal = goals_ - 1});
  std::ranges::transform(merits, candidate.gains.begin(), gain);
}

std::vector<BatchChoice::Chosen> BatchChoice::Choose(int count) const {
  std::vector<Gains> reached(goals_);
  const auto added = [&](const Candidate& candidate) {
    const Gains& had = reached[candidate.goal];
    return std::transform_reduce(candidate.gains.begin(), candidate.gains.end(), had.begin(), 0.F,
                                 std::plus(),
                                 [](float a, float b) { return std::max(a - b, 0.F); }) /
           Surrogate::kDraws;
  };
  // A candidate's worth only falls as others are chosen, so an old one is an upper bound.
  std::vector<std::pair<double, int>> heap;
  heap.reserve(candidates_.size());
  for (int index = 0; index < std::ssize(candidates_); ++index) {
    heap.emplace_back(added(candidates_[index]) / candidates_[index].cost, index);
  }
  std::ranges::make_heap(heap);

  std::vector<Chosen> chosen;
  while (std::ssize(chosen) < count && !heap.empty() && heap.front().first > 0) {
    std::ranges::pop_heap(heap);
    auto& [worth, index] = heap.back();
    const Candidate& candidate = candidates_[index];
    const double gain = added(candidate);
    if (std::exchange(worth, gain / candidate.cost) > gain / candidate.cost) {
      std::ranges::push_heap(heap);
      continue;
    }
    chosen.push_back({index, gain});
    Gains& had = reached[candidate.goal];
    std::ranges::transform(had, candidate.gains, had.begin(), std::ranges::max);
    heap.pop_back();
  }

  for (auto& [key, index] : heap) key = -candidates_[index].best_merit;
  std::ranges::sort(heap);
  std::map<int, int> turns;  // By size.
  for (auto& [key, index] : heap) key = turns[candidates_[index].size]++;
  std::ranges::sort(heap);
  for (const auto& [turn, index] : heap) {
    if (std::ssize(chosen) < count) chosen.push_back({.index = index});
  }
  return chosen;
}

}  // namespace pith::explain
