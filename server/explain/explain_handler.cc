#include <algorithm>
#include <utility>

#include "core/base/error.h"
#include "core/explain/search.h"
#include "server/explain/handlers.h"
#include "server/explain/reply/parts.h"
#include "server/explain/reply/replies.h"
#include "server/explain/run.h"
#include "server/explain/window_choice.h"

namespace pith::server {
namespace {

using explain::SearchResult;
using explain::StopReason;

// How a whole request ended: by what stopped the cell that was cut shortest.
Metrics::SearchEnd EndOf(const absl::StatusOr<SearchResult>& result) {
  using End = Metrics::SearchEnd;
  if (!result.ok()) return absl::IsCancelled(result.status()) ? End::kCancelled : End::kFailed;
  const auto any = [&](StopReason reason) {
    return std::ranges::count(result->cells, reason, &explain::Cell::stop_reason) > 0;
  };
  if (any(StopReason::kDeadline)) return End::kDeadline;
  if (any(StopReason::kStalled)) return End::kStalled;
  if (any(StopReason::kBudget)) return End::kBudget;
  return any(StopReason::kComplete) ? End::kComplete : End::kExhausted;
}

v1::ExplainStreamResponse ForStream(v1::ExplainResponse response, bool done) {
  v1::ExplainStreamResponse message;
  *message.mutable_response() = std::move(response);
  message.set_done(done);
  return message;
}

template <bool kStreaming>
absl::Status StartSearch(const Engine& engine, const v1::ExplainRequest& request,
                         PreparedInput input, Call& call) {
  PITH_ASSIGN_OR_RETURN(ExplainPlan made, PlanExplain(request, std::move(input),
                                                      engine.language_models, call.arrival()));
  const auto plan = std::make_shared<const ExplainPlan>(std::move(made));
  PITH_RETURN_IF_ERROR(AdmitPlan(engine, *plan, call));
  auto method = plan->method.info->construct(plan->problem, plan->method.options);
  const PlanRun run = OpenRun(engine, *plan, call);

  const auto respond = [plan, run, &call](const SearchResult& result) {
    v1::ExplainResponse response =
        ExplainReply(*plan, result, WithWindows(plan->input, run.session->usage()));
    response.set_request_id(call.request_id());
    return response;
  };
  explain::SearchOptions options{.units = plan->problem.units,
                                 .head = plan->problem.head,
                                 .target = plan->target,
                                 .deadline = plan->deadline,
                                 .threshold = plan->threshold,
                                 .trace = plan->problem.trace};
  if (kStreaming) {
    options.on_progress = [respond, &call](const SearchResult& result) {
      if (call.WantsUpdate()) call.Update(ForStream(respond(result), false));
    };
  }
  auto done = [plan, run, respond, &call,
               &metrics = engine.metrics](absl::StatusOr<SearchResult> result) {
    v1::ExplainResponse response = result.ok() ? respond(*result) : v1::ExplainResponse();
    const schedule::Usage usage = WithWindows(plan->input, run.session->usage());
    metrics.RecordWork(kStreaming ? "ExplainStream" : "Explain", usage);
    metrics.RecordSearch({.model = plan->input.model->name,
                          .end = EndOf(result),
                          .requested = plan->max_evaluations,
                          .charged = response.usage().evaluations(),
                          .spent = PassesOf(usage),
                          .unspent = response.usage().unspent_evaluations()});
    if (!result.ok()) return call.Fail(result.status());
    kStreaming ? call.Reply(ForStream(std::move(response), true)) : call.Reply(response);
  };
  explain::RunSearch(std::move(method), run.evaluator, std::move(options), std::move(done));
  return absl::OkStatus();
}

template <bool kStreaming>
absl::Status StartExplaining(const Engine& engine, const v1::ExplainRequest& request, Call& call) {
  PITH_ASSIGN_OR_RETURN(const ModelHandle model,
                        engine.registry.Find(request.model(), request.model_version()));
  WindowChoice choice{.reproducible = request.reproducible()};
  PITH_ASSIGN_OR_RETURN(choice.deadline, ReadDeadline(request, call.arrival()));
  PITH_ASSIGN_OR_RETURN(choice.target, ReadTarget(*model, request));
  PITH_ASSIGN_OR_RETURN(PreparedInput input, PrepareInput(model, request.input(), request.unit()));
  return WithInput(engine, request, std::move(input), choice, call, StartSearch<kStreaming>);
}

}  // namespace

absl::Status HandleExplain(const Engine& engine, const v1::ExplainRequest& request, Call& call) {
  return StartExplaining</*kStreaming=*/false>(engine, request, call);
}

absl::Status HandleExplainStream(const Engine& engine, const v1::ExplainStreamRequest& request,
                                 Call& call) {
  return StartExplaining</*kStreaming=*/true>(engine, request.request(), call);
}

}  // namespace pith::server
