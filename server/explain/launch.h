// The way from a request to a running plan, which all calls that run the model share.
#pragma once

#include <memory>
#include <utility>

#include "core/base/error.h"
#include "server/explain/run.h"
#include "server/explain/window_choice.h"

namespace pith::server {

// Has `make_plan(request, input)` plan the request on what the model is to read of its input,
// admits the plan, and passes it to `start(engine, plan, call)`. Returns as a handler does.
template <typename Request, typename MakePlan, typename Start>
absl::Status Launch(const Engine& engine, Request request, PreparedInput input,
                    const WindowChoice& choice, Call& call, const MakePlan& make_plan,
                    Start start) {
  const auto rest = [&engine, &call, make_plan, start](const Request& given,
                                                       PreparedInput read) -> absl::Status {
    PITH_ASSIGN_OR_RETURN(auto made, make_plan(given, std::move(read)));
    const auto plan = std::make_shared<const decltype(made)>(std::move(made));
    PITH_RETURN_IF_ERROR(AdmitPlan(engine, *plan, call));
    start(engine, plan, call);
    return absl::OkStatus();
  };
  if (call.stop_token().stop_requested()) return absl::CancelledError();
  if (!input.awaits_window()) return rest(request, std::move(input));

  PITH_RETURN_IF_ERROR(FaultOfAnyWindow(make_plan(request, TrialWindow(input)).status()));
  const auto bytes = static_cast<std::int64_t>(request.SpaceUsedLong());
  return ChooseWindow(
      engine, std::move(input), choice, call,
      [rest, request = std::move(request)](PreparedInput window) {
        return rest(request, std::move(window));
      },
      bytes);
}

// The same from the start, for a request with a target label and a time limit.
template <typename Request, typename MakePlan, typename Start>
absl::Status LaunchSearch(const Engine& engine, Request request, Call& call, MakePlan make_plan,
                          Start start) {
  PITH_ASSIGN_OR_RETURN(const Subject subject, FindSubject(engine.registry, request));
  PITH_RETURN_IF_ERROR(CheckHasLabels(subject));
  PITH_ASSIGN_OR_RETURN(const TimeLimit limit, ReadTimeLimit(request, call.arrival()));
  WindowChoice choice{.reproducible = request.reproducible(), .deadline = limit.deadline};
  PITH_ASSIGN_OR_RETURN(choice.target, ReadTarget(subject, request));
  PITH_ASSIGN_OR_RETURN(PreparedInput input,
                        PrepareInput(subject, request.input(), request.unit()));
  const auto plan = [&engine, arrival = call.arrival(), make_plan](const Request& given,
                                                                   PreparedInput read) {
    return make_plan(given, std::move(read), engine.language_models, arrival);
  };
  return Launch(engine, std::move(request), std::move(input), choice, call, plan, start);
}

}  // namespace pith::server
