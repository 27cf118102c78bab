#include <utility>

#include "core/base/error.h"
#include "core/explain/why/why.h"
#include "server/explain/handlers.h"
#include "server/explain/launch.h"
#include "server/explain/reply/parts.h"
#include "server/explain/reply/replies.h"
#include "server/explain/run.h"

namespace pith::server {
namespace {

void StartWhy(const Engine& engine, const std::shared_ptr<const WhyPlan>& plan, Call& call) {
  const PlanRun run = OpenRun(engine, *plan, call);

  auto done = [plan, run, &call,
               &metrics = engine.metrics](const absl::StatusOr<explain::WhyResult>& result) {
    const schedule::Usage usage = WithWindows(plan->input, run.session->usage());
    metrics.RecordWork("Why", usage);
    if (!result.ok()) {
      RecordSearch(metrics, *plan, usage, result.status(), 0);
      return call.Fail(result.status());
    }
    RecordSearch(metrics, *plan, usage, result->stop_reason, result->evaluations);
    v1::WhyResponse response = WhyReply(*plan, *result, usage);
    response.set_request_id(call.request_id());
    call.Reply(response);
  };
  explain::RunWhy(plan->problem, run.evaluator, std::move(done));
}

}  // namespace

absl::Status HandleWhy(const Engine& engine, v1::WhyRequest&& request, Call& call) {
  return LaunchSearch(engine, std::move(request), call, PlanWhy, StartWhy);
}

}  // namespace pith::server
