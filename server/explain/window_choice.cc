#include "server/explain/window_choice.h"

#include <algorithm>
#include <limits>
#include <memory>
#include <tuple>
#include <utility>
#include <vector>

#include "core/base/error.h"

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

// Narrows `input` to its best window. On a tie, that is the first.
void TakeBestWindow(const explain::Logits& logits, const WindowChoice& choice,
                    PreparedInput& input) {
  const explain::Head head = input.model->classifier.head;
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

absl::Status ChooseWindow(const Engine& engine, PreparedInput input, const WindowChoice& choice,
                          Call& call, AfterChoice then) {
  const model::Classifier& classifier = input.model->classifier;
  std::vector<schedule::Sequence> sequences;
  std::int64_t tokens = 0;
  for (int window = 0; window < std::ssize(input.windows); ++window) {
    PITH_ASSIGN_OR_RETURN(
        sequences.emplace_back(),
        model::MakeSequence(classifier.config, *classifier.tokenizer, input.EncodeWindow(window),
                            {}, schedule::Replace::kAttentionMask));
    tokens += sequences.back().size();
  }
  PITH_ASSIGN_OR_RETURN(auto ticket, engine.tokens.Admit(call.caller(), tokens));
  const auto usable = std::ranges::find_if(
      input.windows, [&](const text::Window& window) { return HasUnits(input, window.range); });
  const auto required = usable == input.windows.end() ? 1 : usable - input.windows.begin() + 1;
  const auto session = engine.scheduler.Open({.backend = classifier.packed.backend,
                                              .exclusive = choice.reproducible,
                                              .stop = call.stop_token()});
  auto resume = [input = std::move(input), choice, session,
                 then = std::move(then)](const explain::Logits& logits) mutable {
    input.window_usage = session->usage();
    TakeBestWindow(logits, choice, input);
    return then(std::move(input));
  };
  // What follows splits the whole text again, which would hold up the scheduler's thread.
  auto done = [&pool = engine.preparation, &call, ticket = std::move(ticket),
               resume = std::move(resume)](absl::StatusOr<explain::Logits> logits) mutable {
    ticket.reset();  // What follows reserves its own.
    pool.Run([&call, resume = std::move(resume), logits = std::move(logits)]() mutable {
      const absl::Status status = logits.ok() ? resume(*logits) : logits.status();
      if (!status.ok()) call.Fail(status);
    });
  };
  session->Classify(std::move(sequences), choice.deadline, static_cast<int>(required),
                    std::move(done));
  return absl::OkStatus();
}

}  // namespace pith::server
