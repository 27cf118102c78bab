// Makes the reply, but for its request id, from a plan and what running it gave. `usage` includes
// the choice of a window.
#pragma once

#include "core/explain/search.h"
#include "pith/v1/explain.pb.h"
#include "server/explain/plan/explain_plan.h"
#include "server/explain/plan/score_plan.h"
#include "server/explain/plan/why_plan.h"

namespace pith::server {

v1::ExplainResponse ExplainReply(const ExplainPlan& plan, const explain::SearchResult& result,
                                 const schedule::Usage& usage);

v1::WhyResponse WhyReply(const WhyPlan& plan, const explain::WhyResult& result,
                         const schedule::Usage& usage);

// `logits` is as explain::ScoreMasks() gives it.
v1::ScoreResponse ScoreReply(const ScorePlan& plan, const explain::Logits& logits,
                             const schedule::Usage& usage);
v1::PredictResponse PredictReply(const Plan& plan, const explain::Logits& logits,
                                 const schedule::Usage& usage);

}  // namespace pith::server
