#include <algorithm>
#include <utility>

#include "core/base/error.h"
#include "core/explain/methods/drafted.h"
#include "core/explain/methods/ranked_first.h"
#include "core/explain/search.h"
#include "server/explain/handlers.h"
#include "server/explain/launch.h"
#include "server/explain/reply/parts.h"
#include "server/explain/reply/replies.h"
#include "server/explain/run.h"

namespace pith::server {
namespace {

using explain::SearchResult;
using explain::StopReason;

// How a whole request ended: by what stopped the cell that was cut shortest.
absl::StatusOr<StopReason> EndOf(const absl::StatusOr<SearchResult>& result) {
  if (!result.ok()) return result.status();
  for (const StopReason reason :
       {StopReason::kDeadline, StopReason::kStalled, StopReason::kBudget, StopReason::kComplete}) {
    if (std::ranges::count(result->cells, reason, &explain::Cell::stop_reason) > 0) return reason;
  }
  return StopReason::kExhausted;
}

v1::ExplainStreamResponse ForStream(v1::ExplainResponse response, bool done) {
  v1::ExplainStreamResponse message;
  *message.mutable_response() = std::move(response);
  message.set_done(done);
  return message;
}

std::unique_ptr<explain::Method> MakeMethod(const std::shared_ptr<const ExplainPlan>& plan,
                                            const Call& call) {
  const auto make = [plan, stop = call.stop_token()](explain::Problem problem) {
    problem.stop = stop;
    const auto& [id, info, options] = plan->method;
    if (!plan->draft) return info->construct(problem, options);
    return explain::Drafted(problem, info->construct(explain::LessFinalists(problem), options));
  };
  if (!plan->ranked_first) return make(plan->problem);
  // Judges by how long the whole input took, queueing included. A search's masks share batches and
  // drop tokens, so each takes a fraction of that.
  return explain::RankedFirst(plan->problem, make, [plan, arrival = call.arrival()] {
    constexpr int kMasksPerPrediction = 4;
    const auto now = explain::Clock::now();
    return (now - arrival) * plan->max_evaluations / kMasksPerPrediction >
           plan->time_limit.deadline - now;
  });
}

template <bool kStreaming>
void StartSearch(const Engine& engine, const std::shared_ptr<const ExplainPlan>& plan, Call& call) {
  auto method = MakeMethod(plan, call);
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
                                 .deadline = plan->time_limit.deadline,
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
    RecordSearch(metrics, *plan, usage, EndOf(result), response.usage().evaluations());
    if (!result.ok()) return call.Fail(result.status());
    kStreaming ? call.Reply(ForStream(std::move(response), true)) : call.Reply(response);
  };
  explain::RunSearch(std::move(method), run.evaluator, std::move(options), std::move(done));
}

}  // namespace

absl::Status HandleExplain(const Engine& engine, v1::ExplainRequest&& request, Call& call) {
  return LaunchSearch(engine, std::move(request), call, PlanExplain,
                      StartSearch</*kStreaming=*/false>);
}

absl::Status HandleExplainStream(const Engine& engine, v1::ExplainStreamRequest&& request,
                                 Call& call) {
  return LaunchSearch(engine, std::move(*request.mutable_request()), call, PlanExplain,
                      StartSearch</*kStreaming=*/true>);
}

}  // namespace pith::server
