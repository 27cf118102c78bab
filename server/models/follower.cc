#include "server/models/follower.h"

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/periodic.h"

namespace pith::server {

absl::Status Follower::Start(std::chrono::duration<double> interval) {
  PITH_RETURN_IF_ERROR(CatchUp());
  thread_ = RunPeriodically(interval, [this] {
    if (!LogFailureOf([this] { return CatchUp(); })) metrics_.RecordFollowFailure();
  });
  return absl::OkStatus();
}

// Stops at the first name that fails. That name then backs off, so the next call gets past it.
absl::Status Follower::CatchUp() {
  const absl::StatusOr<std::vector<std::string>> names = store_.NamesEverUsed();
  if (!names.ok()) {
    if (IsBackingOff("", "")) return absl::OkStatus();
    failures_[""] = {"", Clock::now()};
    return names.status();
  }
  for (const std::string& name : *names) {
    if (models_.IsFollowed(name)) PITH_RETURN_IF_ERROR(CatchUp(name));
  }
  return absl::OkStatus();
}

absl::Status Follower::CatchUp(const std::string& name) {
  const absl::StatusOr<std::optional<std::string>> current = store_.Current(name);
  if (!current.ok()) {
    if (IsBackingOff(name, "")) return absl::OkStatus();
    failures_[name] = {"", Clock::now()};
    return current.status();
  }
  const std::optional<std::string>& version = *current;
  if (!version) models_.UnloadFollowed(name);
  if (!version || models_.registry().Find(name, *version).ok() || IsBackingOff(name, *version)) {
    return absl::OkStatus();
  }
  absl::Status status = models_.LoadFollowed(name, *version);
  if (!status.ok()) failures_[name] = {*version, Clock::now()};
  return status;
}

bool Follower::IsBackingOff(const std::string& name, const std::string& version) const {
  constexpr std::chrono::seconds kRetryInterval(30);
  const auto last = failures_.find(name);
  return last != failures_.end() && last->second.version == version &&
         Clock::now() < last->second.time + kRetryInterval;
}

}  // namespace pith::server
