// The steps between a plan and its first round, and the record of a search that has ended.
#pragma once

#include <cstdint>
#include <memory>

#include <absl/status/status.h>

#include "core/explain/method.h"
#include "server/explain/call.h"
#include "server/explain/engine.h"
#include "server/explain/plan/plan.h"

namespace pith::server {

// SERVER_BUSY if other calls would keep this one from running `tokens` before its deadline.
absl::Status CheckForecast(const Engine& engine, std::int64_t tokens, const Call& call);

// Those two for `plan`, and the tokens and the language model's passes that it could take.
absl::Status AdmitPlan(const Engine& engine, const Plan& plan, Call& call);

// A session whose exceptions end `call`.
std::shared_ptr<schedule::Session> OpenSession(const Engine& engine,
                                               schedule::SessionRequest request, Call& call);

struct PlanRun {
  std::shared_ptr<schedule::Session> session;
  // Scores masks under the plan's Replace function: the session, or a wrapper around it.
  std::shared_ptr<explain::Evaluator> evaluator;
};

// For a plan that was admitted. Calls Call::NotePrepared(), so allocate what the run needs first.
PlanRun OpenRun(const Engine& engine, const Plan& plan, Call& call);

// `charged` is the evaluations of its answer, or 0 if it failed.
void RecordSearch(Metrics& metrics, const Plan& plan, const schedule::Usage& usage,
                  const absl::StatusOr<explain::StopReason>& end, std::int64_t charged);

}  // namespace pith::server
