#include "server/explain/run.h"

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

absl::Status AdmitPlan(const Engine& engine, const Plan& plan, Call& call) {
  const std::int64_t passes = plan.max_language_model_passes;
  if (const std::int64_t limit = engine.language_model_passes.limit(); passes > limit) {
    return InvalidArgument(
        "TOO_MANY_LANGUAGE_MODEL_PASSES",
        Cat("The call could take ", passes, " passes of the language model but the limit is ",
            limit, ". Lower the budget, the completions or the number of explanations."),
        {{"passes", passes}, {"max_passes", limit}});
  }
  if (passes > 0) PITH_RETURN_IF_ERROR(call.Reserve(engine.language_model_passes, passes));
  return call.Reserve(engine.tokens, (plan.max_evaluations + 1) * plan.sequence.size());
}

PlanRun OpenRun(const Engine& engine, const Plan& plan, Call& call) {
  call.NotePrepared();
  const auto session = engine.scheduler.Open({.backend = plan.classifier().packed.backend,
                                              .sequence = plan.sequence,
                                              .exclusive = plan.reproducible,
                                              .stop = call.stop_token(),
                                              .gradients = plan.classifier().gradients,
                                              .draft = plan.classifier().packed.draft});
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
