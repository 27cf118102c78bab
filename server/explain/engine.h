#pragma once

#include "core/base/thread_pool.h"
#include "core/schedule/scheduler.h"
#include "server/access/admission.h"
#include "server/metrics.h"
#include "server/models/language_models.h"
#include "server/models/registry.h"

namespace pith::server {

// What ExplainService's calls share.
struct Engine {
  const Registry& registry;
  const LanguageModels& language_models;
  Admission& tokens;
  Admission& language_model_passes;
  schedule::Scheduler& scheduler;
  // For work on a call's text, which neither gRPC's threads nor the scheduler's may do.
  ThreadPool& preparation;
  Metrics& metrics;
};

}  // namespace pith::server
