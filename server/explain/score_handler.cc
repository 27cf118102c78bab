// Score and Predict: the calls that run one round of masks. Predict's round is the whole input
// alone.
#include <span>
#include <utility>

#include "core/base/error.h"
#include "core/explain/scoring.h"
#include "server/explain/handlers.h"
#include "server/explain/launch.h"
#include "server/explain/reply/parts.h"
#include "server/explain/reply/replies.h"
#include "server/explain/run.h"

namespace pith::server {
namespace {

// Scores `masks`, and ends the call with `reply(*plan, logits, usage)`.
template <typename RoundPlan, typename Reply>
void RunRound(const Engine& engine, std::string_view rpc,
              const std::shared_ptr<const RoundPlan>& plan, std::span<const explain::Mask> masks,
              Reply reply, Call& call) {
  const PlanRun run = OpenRun(engine, *plan, call);
  auto done = [plan, run, rpc, reply, &call,
               &metrics = engine.metrics](const absl::StatusOr<explain::Logits>& logits) {
    const schedule::Usage usage = WithWindows(plan->input, run.session->usage());
    metrics.RecordWork(rpc, usage);
    if (!logits.ok()) return call.Fail(logits.status());
    auto response = reply(*plan, *logits, usage);
    response.set_request_id(call.request_id());
    call.Reply(response);
  };
  explain::ScoreMasks(*run.evaluator, plan->input.unit_count(), masks, std::move(done));
}

void StartScoring(const Engine& engine, const std::shared_ptr<const ScorePlan>& plan, Call& call) {
  RunRound(engine, "Score", plan, plan->masks, ScoreReply, call);
}

void StartPredicting(const Engine& engine, const std::shared_ptr<const Plan>& plan, Call& call) {
  RunRound(engine, "Predict", plan, {}, PredictReply, call);
}

}  // namespace

absl::Status HandleScore(const Engine& engine, v1::ScoreRequest&& request, Call& call) {
  PITH_ASSIGN_OR_RETURN(const Subject subject, FindSubject(engine.registry, request));
  PITH_RETURN_IF_ERROR(CheckHasLabels(subject));
  WindowChoice choice{.reproducible = request.reproducible()};
  PITH_ASSIGN_OR_RETURN(choice.target, ReadTarget(subject, request));
  PITH_ASSIGN_OR_RETURN(PreparedInput input,
                        PrepareInput(subject, request.input(), request.unit()));
  const auto plan = [&engine, stop = call.stop_token()](const v1::ScoreRequest& given,
                                                        PreparedInput read) {
    return PlanScore(given, std::move(read), engine.language_models, stop);
  };
  return Launch(engine, std::move(request), std::move(input), choice, call, plan, StartScoring);
}

absl::Status HandlePredict(const Engine& engine, v1::PredictRequest&& request, Call& call) {
  PITH_ASSIGN_OR_RETURN(const Subject subject, FindSubject(engine.registry, request));
  PITH_RETURN_IF_ERROR(CheckHasLabels(subject));
  PITH_ASSIGN_OR_RETURN(PreparedInput input, PrepareInput(subject, request.input(), v1::UNIT_WORD));
  const WindowChoice choice{.needs_units = false, .reproducible = request.reproducible()};
  return Launch(engine, std::move(request), std::move(input), choice, call, PlanPredict,
                StartPredicting);
}

}  // namespace pith::server
