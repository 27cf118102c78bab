// The `settings` of a reply, written from what the call resolved its request to.
#pragma once

#include "server/explain/plan/explain_plan.h"
#include "server/explain/plan/score_plan.h"
#include "server/explain/plan/why_plan.h"

namespace pith::server {

v1::Settings SettingsOf(const Subject& subject);
v1::Settings SettingsOf(const Plan& plan);
v1::Settings SettingsOf(const ScorePlan& plan);
v1::Settings SettingsOf(const ExplainPlan& plan);
v1::Settings SettingsOf(const WhyPlan& plan);

}  // namespace pith::server
