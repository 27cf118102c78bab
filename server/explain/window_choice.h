// Picks the window of a long input that a call goes on with.
#pragma once

#include <cstdint>
#include <optional>

#include <absl/functional/any_invocable.h>
#include <absl/status/status.h>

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

// `input` as one of its windows shows it, to try a plan on.
PreparedInput TrialWindow(PreparedInput input);
// `status` of that trial, if every window would give the same error. Otherwise OK.
absl::Status FaultOfAnyWindow(const absl::Status& status);

// The rest of a handler. As with one, an error means that it has not ended the call.
using AfterChoice = absl::AnyInvocable<absl::Status(PreparedInput)>;

// Classifies the windows of `input`, which must have some and none chosen. Later, on the
// preparation pool, `then` gets the input as the best of them shows it. `then` holds `then_bytes`.
absl::Status ChooseWindow(const Engine& engine, PreparedInput input, const WindowChoice& choice,
                          Call& call, AfterChoice then, std::int64_t then_bytes);

}  // namespace pith::server
