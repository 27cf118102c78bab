#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <stop_token>
#include <string>
#include <thread>

#include <absl/status/status.h>

#include "server/models/model_manager.h"
#include "server/rpc/metrics.h"
#include "server/store/model_store.h"

namespace pith::server {

// Serves whatever a trainer's model store says is current, and only ever reads that store. What it
// cannot read or load changes nothing: the version that was serving goes on.
class Follower {
 public:
  Follower(const ModelStore& store, ModelManager& models, Metrics& metrics)
      : store_(store), models_(models), metrics_(metrics) {}

  // Catches up once, and from then on every `interval` on a thread of its own. Fails if that first
  // time does, since a new replica has no old version to go on with.
  absl::Status Start(std::chrono::duration<double> interval);

 private:
  using Clock = std::chrono::steady_clock;

  struct Failure {
    std::string version;
    Clock::time_point time;
  };

  absl::Status CatchUp();
  absl::Status CatchUp(const std::string& name);
  // Whether this version has failed too recently to be tried again.
  bool IsBackingOff(const std::string& name, const std::string& version) const;

  const ModelStore& store_;
  ModelManager& models_;
  Metrics& metrics_;
  std::map<std::string, Failure> failures_;  // The last one, by name; "" is the store itself.
  std::jthread thread_;
};

}  // namespace pith::server
