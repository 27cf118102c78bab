#pragma once

#include <chrono>

#include "core/schedule/scheduler.h"
#include "server/models/model_manager.h"
#include "server/rpc/metrics.h"
#include "server/train/job_queue.h"

namespace pith::server {

// A JobQueue::Worker: downloads the base if need be, trains as the scheduler's background work,
// then publishes the model. It can be killed at any point and run again, and publishes once.
struct JobRunner {
  JobStore& store;
  ModelManager& models;
  schedule::Scheduler& scheduler;
  Metrics& metrics;
  std::chrono::duration<double> checkpoint_interval;
  bool mixed_precision = false;
  bool cpu_kernels = true;

  absl::Status operator()(v1::Job& job, const JobQueue::Run& run) const;
};

}  // namespace pith::server
