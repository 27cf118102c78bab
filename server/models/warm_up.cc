#include "server/models/warm_up.h"

#include <algorithm>
#include <future>
#include <utility>
#include <vector>

namespace pith::server {

absl::Status WarmUp(const model::Config& config, std::shared_ptr<const schedule::Backend> backend,
                    schedule::Scheduler& scheduler, int tokens) {
  constexpr int kRowTokens = 64;
  const int length = std::min(kRowTokens, config.max_tokens());
  schedule::Sequence row;
  for (int i = 0; i < length; ++i) row.tokens.push_back({.id = i % config.vocabulary});

  std::promise<absl::Status> outcome;
  std::future<absl::Status> finished = outcome.get_future();
  scheduler.Open({.backend = std::move(backend), .exclusive = true, .reported = false})
      ->Classify(
          std::vector(std::max(tokens / length, 1), row), schedule::Clock::time_point::max(), 0,
          [outcome = std::move(outcome)](const absl::StatusOr<explain::Logits>& logits) mutable {
            outcome.set_value(logits.status());
          });
  return finished.get();
}

}  // namespace pith::server
