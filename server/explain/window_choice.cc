#include "server/explain/window_choice.h"

#include <algorithm>
#include <array>
#include <limits>
#include <memory>
#include <tuple>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/explain/memory.h"
#include "server/explain/run.h"

namespace pith::server {
namespace {

// `input` still has the whole text's units. Those of the shorter segment are in every window.
bool HasUnits(const PreparedInput& input, const text::Range& window) {
  const std::vector<text::Unit>& units = input.units;
  if (units.empty()) return false;
  if (units.front().range.segment != window.segment) return true;
  if (units.back().range.segment != window.segment) return true;
  const auto next = std::ranges::partition_point(
      units, [&](const text::Unit& unit) { return unit.range.end <= window.begin; });
  return next != units.end() && next->range.begin < window.end;
}

// The first that has units, or 0 if none has.
int FirstUsableWindow(const PreparedInput& input) {
  const auto usable = std::ranges::find_if(
      input.windows, [&](const text::Window& window) { return HasUnits(input, window.range); });
  return usable == input.windows.end() ? 0 : static_cast<int>(usable - input.windows.begin());
}

// Narrows `input` to its best window. On a tie, that is the first.
void TakeBestWindow(const explain::Logits& logits, const WindowChoice& choice,
                    PreparedInput& input) {
  const explain::Head head = input.head();
  int best = 0;
  int target = choice.target.value_or(0);
  double highest = -std::numeric_limits<double>::infinity();
  for (int window = 0; window < logits.rows(); ++window) {
    if (choice.needs_units && !HasUnits(input, input.windows[window].range)) continue;
    const int label = choice.target.value_or(explain::PredictedLabel(logits.row(window)));
    const double log_odds = explain::LogOdds(head, logits.row(window), label);
    if (log_odds > highest) std::tie(best, target, highest) = std::tuple(window, label, log_odds);
  }
  for (int window = 0; window < logits.rows(); ++window) {
    input.window_probabilities.push_back(
        explain::Probability(head, explain::LogOdds(head, logits.row(window), target)));
  }
  input.ReadWindow(best);
}

}  // namespace

PreparedInput TrialWindow(PreparedInput input) {
  input.ReadWindow(FirstUsableWindow(input));
  return input;
}

// Other errors can depend on the window's units.
absl::Status FaultOfAnyWindow(const absl::Status& status) {
  constexpr std::array<std::string_view, 9> kReasons = {
      "CONFLICTING_FIELDS", "INVALID_LEVEL",         "INVALID_METRICS",
      "INVALID_SPAN",       "METHOD_NOT_APPLICABLE", "NO_LANGUAGE_MODEL",
      "TOO_MANY_ITEMS",     "UNKNOWN_VALUE",         "VALUE_OUT_OF_RANGE"};
  return std::ranges::count(kReasons, ReasonOf(status)) > 0 ? status : absl::OkStatus();
}

absl::Status ChooseWindow(const Engine& engine, PreparedInput input, const WindowChoice& choice,
                          Call& call, AfterChoice then, std::int64_t then_bytes) {
  const model::Classifier& classifier = input.model->classifier;
  const std::int64_t windows = std::ssize(input.windows);
  std::int64_t tokens = windows * text::FixedTokens(input.encoding);
  for (const text::Window& window : input.windows) tokens += window.end_token - window.first_token;
  if (input.task && input.task->continuations)
    tokens += windows * input.task->continuations->size();
  tokens *= input.rows_per_mask();
  const int required = FirstUsableWindow(input) + 1;
  const bool hurried = choice.deadline != explain::Clock::time_point::max();

  // The chosen window is split into units from the whole text, which takes as much again.
  const std::int64_t bytes = then_bytes + 2 * input.bytes() +
                             2 * tokens * std::int64_t{sizeof(schedule::Sequence::Token)} +
                             explain::RoundBytes(0, std::ssize(input.labels()), windows);
  PITH_RETURN_IF_ERROR(call.Reserve(engine.memory, bytes));
  PITH_RETURN_IF_ERROR(CheckForecast(engine, hurried ? tokens * required / windows : tokens, call));
  PITH_RETURN_IF_ERROR(call.Reserve(engine.tokens, tokens));

  std::vector<schedule::Sequence> sequences;
  for (int window = 0; window < windows; ++window) {
    PITH_ASSIGN_OR_RETURN(
        sequences.emplace_back(),
        SequenceOf(input, input.EncodeWindow(window), {}, schedule::Replace::kAttentionMask));
  }
  const auto session = OpenSession(engine,
                                   {.backend = classifier.packed.backend,
                                    .exclusive = choice.reproducible,
                                    .zero_shot = input.zero_shot()},
                                   call);
  auto resume = [input = std::move(input), choice, session,
                 then = std::move(then)](const explain::Logits& logits) mutable {
    input.window_usage = session->usage();
    TakeBestWindow(logits, choice, input);
    return then(std::move(input));
  };
  // What follows splits the whole text again, which is no work for the scheduler's threads.
  auto done = [&pool = engine.preparation, &call,
               resume = std::move(resume)](absl::StatusOr<explain::Logits> logits) mutable {
    if (!logits.ok()) return call.Fail(logits.status());
    pool.Run([&call, resume = std::move(resume), logits = *std::move(logits)]() mutable {
      const absl::Status status = Catching([&] { return resume(logits); });
      if (!status.ok()) call.Fail(status);
    });
  };
  session->Classify(std::move(sequences), choice.deadline, required, std::move(done));
  return absl::OkStatus();
}

}  // namespace pith::server
