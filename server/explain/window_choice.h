// Picks the window of a long input that a call goes on with.
#pragma once

#include <optional>

#include <absl/functional/any_invocable.h>
#include <absl/status/status.h>

#include "core/base/error.h"
#include "server/explain/call.h"
#include "server/explain/engine.h"
#include "server/explain/plan/plan.h"

namespace pith::server {

struct WindowChoice {
  // The label whose best window is wanted. If unset, any label's.
  std::optional<int> target;
  // Pass over the windows that are wholly protected or blank.
  bool needs_units = true;
  bool reproducible = false;
  // After this, the best of the windows so far is taken.
  explain::Clock::time_point deadline = explain::Clock::time_point::max();
};

// The rest of a handler. As with one, an error means that it has not ended the call.
using AfterChoice = absl::AnyInvocable<absl::Status(PreparedInput)>;

// Classifies the windows of `input`, which must have some and none chosen. Later, on the
// preparation pool, `then` gets the input as the best of them shows it.
absl::Status ChooseWindow(const Engine& engine, PreparedInput input, const WindowChoice& choice,
                          Call& call, AfterChoice then);

// Runs `rest(engine, request, input, call)` on what the model is to read of the request's input.
template <typename Request, typename Rest>
absl::Status WithInput(const Engine& engine, const Request& request, PreparedInput input,
                       const WindowChoice& choice, Call& call, Rest rest) {
  if (!input.awaits_window()) return rest(engine, request, std::move(input), call);
  return ChooseWindow(engine, std::move(input), choice, call,
                      [&engine, request, &call, rest](PreparedInput window) {
                        return rest(engine, request, std::move(window), call);
                      });
}

// The same from the start, for a request with a target label and a time limit.
template <typename Request, typename Rest>
absl::Status WithSearchInput(const Engine& engine, const Request& request, Call& call, Rest rest) {
  PITH_ASSIGN_OR_RETURN(const ModelHandle model,
                        engine.registry.Find(request.model(), request.model_version()));
  PITH_ASSIGN_OR_RETURN(const TimeLimit limit, ReadTimeLimit(request, call.arrival()));
  WindowChoice choice{.reproducible = request.reproducible(), .deadline = limit.deadline};
  PITH_ASSIGN_OR_RETURN(choice.target, ReadTarget(*model, request));
  PITH_ASSIGN_OR_RETURN(PreparedInput input, PrepareInput(model, request.input(), request.unit()));
  return WithInput(engine, request, std::move(input), choice, call, rest);
}

}  // namespace pith::server
