#pragma once

#include "core/base/thread_pool.h"
#include "core/schedule/scheduler.h"
#include "server/models/language_models.h"
#include "server/models/registry.h"
#include "server/rpc/admission.h"
#include "server/rpc/metrics.h"

namespace pith::server {

// What ExplainService's calls share.
struct Engine {
  const Registry& registry;
  const LanguageModels& language_models;
  Admission& tokens;
  Admission& language_model_passes;
  Admission& memory;  // In bytes.
  schedule::Scheduler& scheduler;
  // For work on a call's text, which neither gRPC's threads nor the scheduler's may do.
  ThreadPool& preparation;
  // The same for small requests, so that they never wait for large ones.
  ThreadPool& quick_preparation;
  Metrics& metrics;
};

}  // namespace pith::server
