#include <utility>

#include "core/base/error.h"
#include "core/explain/why/why.h"
#include "server/explain/handlers.h"
#include "server/explain/reply/parts.h"
#include "server/explain/reply/replies.h"
#include "server/explain/run.h"
#include "server/explain/window_choice.h"

namespace pith::server {
namespace {

absl::Status StartWhy(const Engine& engine, const v1::WhyRequest& request, PreparedInput input,
                      Call& call) {
  PITH_ASSIGN_OR_RETURN(WhyPlan made,
                        PlanWhy(request, std::move(input), engine.language_models, call.arrival()));
  const auto plan = std::make_shared<const WhyPlan>(std::move(made));
  PITH_RETURN_IF_ERROR(AdmitPlan(engine, *plan, call));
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
  return absl::OkStatus();
}

}  // namespace

absl::Status HandleWhy(const Engine& engine, const v1::WhyRequest& request, Call& call) {
  return WithSearchInput(engine, request, call, StartWhy);
}

}  // namespace pith::server
