#include "server/models/follower.h"

#include <condition_variable>
#include <mutex>

#include "core/base/error.h"
#include "core/base/log.h"

namespace pith::server {

void Follower::Start(std::chrono::duration<double> interval) {
  CatchUp();
  thread_ = std::jthread([this, interval](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never;
    while (!never.wait_for(lock, stop, interval, [&] { return stop.stop_requested(); })) CatchUp();
  });
}

void Follower::CatchUp() {
  for (const std::string& name : store_.NamesEverUsed()) {
    if (models_.IsFollowed(name)) CatchUp(name);
  }
}

void Follower::CatchUp(const std::string& name) {
  constexpr std::chrono::seconds kRetryInterval(30);
  const std::optional<std::string> version = store_.Current(name);
  if (!version) {
    if (store_.IsUnloaded(name)) models_.UnloadFollowed(name);
    return;
  }
  if (models_.registry().Find(name, *version).ok()) return;
  Failure& last = failures_[name];
  if (last.version == *version && Clock::now() < last.time + kRetryInterval) return;

  if (const absl::Status status = models_.LoadFollowed(name, *version); !status.ok()) {
    last = {*version, Clock::now()};
    metrics_.RecordFollowFailure();
    Log(Severity::kError, Cat(status.message()));
  }
}

}  // namespace pith::server
