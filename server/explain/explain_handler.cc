#include <algorithm>
#include <chrono>
#include <utility>

#include "core/base/error.h"
#include "core/explain/level.h"
#include "core/explain/search.h"
#include "server/explain/explain_reply.h"
#include "server/explain/handlers.h"
#include "server/explain/masking.h"
#include "server/explain/methods.h"
#include "server/explain/problem_fields.h"
#include "server/explain/replies.h"
#include "server/explain/window_choice.h"
#include "server/request/request_fields.h"

namespace pith::server {
namespace {

using explain::Clock;
using explain::Level;
using explain::SearchResult;
using explain::StopReason;

absl::StatusOr<Clock::time_point> ReadDeadline(const v1::ExplainRequest& request,
                                               Clock::time_point arrival) {
  if (!request.has_time_limit()) return Clock::time_point::max();
  const double seconds = request.time_limit().seconds() + request.time_limit().nanos() / 1e9;
  if (seconds <= 0) {
    return InvalidArgument(
        "VALUE_OUT_OF_RANGE",
        Cat("time_limit is ", seconds, " s. Set it above zero, or leave it out for no limit."),
        {{"field", "time_limit"}, {"value", seconds}});
  }
  constexpr double kForever = 1e8;  // Three years; far more would overflow the clock.
  const std::chrono::duration<double> limit(std::min(seconds, kForever));
  return arrival + std::chrono::duration_cast<Clock::duration>(limit);
}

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
  const ModelHandle model = input.model;
  PITH_ASSIGN_OR_RETURN(std::vector<Level> levels, ReadLevels(request));
  PITH_ASSIGN_OR_RETURN(const auto threshold, ReadThreshold(*model, request));
  PITH_RETURN_IF_ERROR(CheckMaskable(input));

  explain::SearchOptions options{.units = input.unit_count(),
                                 .head = model->classifier.head,
                                 .threshold = threshold,
                                 .trace = request.trace()};
  PITH_ASSIGN_OR_RETURN(options.target, ReadTarget(*model, request));
  PITH_ASSIGN_OR_RETURN(options.deadline, ReadDeadline(request, call.arrival()));
  v1::Settings settings = MakeSettings(*model, threshold, request.reproducible());
  PITH_ASSIGN_OR_RETURN(const Masking masking,
                        ReadMasking(engine, MaskingFields(request), input, settings));
  PITH_ASSIGN_OR_RETURN(const auto problem, ReadProblem(request, levels,
                                                        {.units = options.units,
                                                         .head = options.head,
                                                         .cost_per_mask = masking.cost_per_mask()},
                                                        settings));
  const std::int64_t metric_count = std::ssize(problem.metrics);
  PITH_RETURN_IF_ERROR(CheckReplySize(input, std::max(problem.levels(), 1) * metric_count + 1, 1));
  PITH_ASSIGN_OR_RETURN(auto method, MakeMethod(request, problem, model->classifier, settings));
  const Demand demand{.evaluations = metric_count * problem.budget_per_metric,
                      .removed_tokens = metric_count * problem.masks_per_metric() *
                                        RemovedTokens(input, explain::Mask::None(problem.units))};
  PITH_ASSIGN_OR_RETURN(auto session,
                        OpenSession(engine, input, masking, demand, request.reproducible(), call));

  const auto job = std::make_shared<const Explaining>(Explaining{
      std::move(input), std::move(levels), std::move(settings), session, call.request_id()});
  if (kStreaming) {
    options.on_progress = [job, &call](const SearchResult& result) {
      if (call.WantsUpdate()) call.Update(ForStream(job->Respond(result), false));
    };
  }
  auto done = [job, &call, &metrics = engine.metrics](absl::StatusOr<SearchResult> result) {
    v1::ExplainResponse response = result.ok() ? job->Respond(*result) : v1::ExplainResponse();
    const schedule::Usage usage = WithWindows(job->input, job->session->usage());
    metrics.RecordWork(kStreaming ? "ExplainStream" : "Explain", usage);
    metrics.RecordSearch({.model = job->input.model->name,
                          .end = EndOf(result),
                          .requested = job->budget(),
                          .charged = response.usage().evaluations(),
                          .spent = PassesOf(usage),
                          .unspent = response.usage().unspent_evaluations()});
    if (!result.ok()) return call.Fail(result.status());
    kStreaming ? call.Reply(ForStream(std::move(response), true)) : call.Reply(response);
  };
  explain::RunSearch(std::move(method), std::move(session), std::move(options), std::move(done));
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
