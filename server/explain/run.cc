#include "server/explain/run.h"

#include <utility>

#include <absl/strings/str_format.h>

#include "core/base/error.h"
#include "server/explain/reply/parts.h"

namespace pith::server {
namespace {

Metrics::SearchEnd ToSearchEnd(const absl::StatusOr<explain::StopReason>& end) {
  using End = Metrics::SearchEnd;
  if (!end.ok()) return absl::IsCancelled(end.status()) ? End::kCancelled : End::kFailed;
  switch (*end) {
    case explain::StopReason::kBudget:
      return End::kBudget;
    case explain::StopReason::kExhausted:
      return End::kExhausted;
    case explain::StopReason::kComplete:
      return End::kComplete;
    case explain::StopReason::kStalled:
      return End::kStalled;
    default:
      return End::kDeadline;
  }
}

}  // namespace

absl::Status CheckForecast(const Engine& engine, std::int64_t tokens, const Call& call) {
  // Calls that were admitted with nothing to spare would all end late, and their work be lost.
  constexpr double kMargin = 1.5;
  // If the queue takes less of its time than this, trying again later would not save it.
  constexpr double kLeastBlame = 0.25;
  const auto [running, waiting] = engine.scheduler.Foresee(tokens);
  const std::chrono::duration<double> left = call.time_left();
  if (running + kMargin * waiting <= left || waiting <= kLeastBlame * left) return absl::OkStatus();
  if (left.count() <= 0) return absl::CancelledError();
  const double expected = (running + waiting).count();
  return Error(
      absl::StatusCode::kResourceExhausted, "SERVER_BUSY",
      absl::StrFormat("Beside the calls in progress, this one would take about %.3g s, and "
                      "its deadline is in %.3g s. Try again shortly, allow more time, set "
                      "time_limit, or add a replica.",
                      expected, left.count()),
      {{"expected_seconds", expected}, {"seconds_left", left.count()}});
}

absl::Status AdmitPlan(const Engine& engine, const Plan& plan, Call& call) {
  const std::int64_t passes = plan.max_language_model_passes;
  if (const std::int64_t limit = engine.language_model_passes.limit(); passes > limit) {
    return InvalidArgument(
        "TOO_MANY_LANGUAGE_MODEL_PASSES",
        Cat("The call could take ", passes, " passes of the language model but the limit is ",
            limit, ". Lower the budget, the completions or the number of explanations."),
        {{"passes", passes}, {"max_passes", limit}});
  }
  PITH_RETURN_IF_ERROR(call.Reserve(engine.memory, plan.host_bytes + InputBytes(plan)));
  PITH_RETURN_IF_ERROR(CheckForecast(engine, plan.expected_tokens, call));
  if (passes > 0) PITH_RETURN_IF_ERROR(call.Reserve(engine.language_model_passes, passes));
  return call.Reserve(engine.tokens,
                      plan.shared_tokens() + (plan.max_evaluations + 1) * plan.tokens_per_mask());
}

std::shared_ptr<schedule::Session> OpenSession(const Engine& engine,
                                               schedule::SessionRequest request, Call& call) {
  request.stop = call.stop_token();
  request.on_exception = [&call](const absl::Status& status) { call.Fail(status); };
  return engine.scheduler.Open(std::move(request));
}

PlanRun OpenRun(const Engine& engine, const Plan& plan, Call& call) {
  call.NotePrepared();
  const auto session =
      OpenSession(engine,
                  {.backend = plan.classifier().packed.backend,
                   .sequence = plan.sequence,
                   .exclusive = plan.reproducible,
                   .gradients = plan.classifier().gradients,
                   .draft = plan.classifier().packed.draft,
                   .expected_tokens = plan.expected_tokens,
                   .zero_shot = plan.input.zero_shot(),
                   .shares_prefix = plan.shares_prefix() && plan.max_evaluations > 0},
                  call);
  if (!plan.masking.marginalize) return {session, session};
  return {session, schedule::Marginalized(session, *plan.masking.marginalize)};
}

void RecordSearch(Metrics& metrics, const Plan& plan, const schedule::Usage& usage,
                  const absl::StatusOr<explain::StopReason>& end, std::int64_t charged) {
  metrics.RecordSearch({.model = plan.input.model->name,
                        .end = ToSearchEnd(end),
                        .requested = plan.max_evaluations,
                        .charged = charged,
                        .spent = PassesOf(usage),
                        .unspent = end.ok() ? plan.max_evaluations - charged : 0});
}

}  // namespace pith::server
