#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <utility>
#include <vector>

#include "core/explain/evaluator.h"
#include "core/schedule/backend.h"
#include "core/schedule/forward_task.h"
#include "core/schedule/gradient_backend.h"
#include "core/schedule/sequence.h"
#include "core/schedule/task.h"
#include "core/schedule/zero_shot.h"

namespace pith::schedule {

struct SessionRequest {
  std::shared_ptr<const Backend> backend;
  // May be empty if only Classify() is used.
  Sequence sequence;
  // Never share a batch, so that the results do not depend on other traffic.
  bool exclusive = false;
  // Whether Scheduler::Options::on_batch hears of its batches. If not, it must be exclusive.
  bool reported = true;
  // Once it fires, no more rows start and the open round ends as CANCELLED. A batch that is
  // already on the device still runs.
  std::stop_token stop;
  // Needed only by Differentiate().
  std::shared_ptr<const GradientBackend> gradients;
  // Runs the rounds that ask for a draft. If null, `backend` does.
  std::shared_ptr<const Backend> draft;
  // About how many tokens it will run in all, if that is known. It decides what counts as short.
  std::int64_t expected_tokens = 0;
  // Told if a round's callback throws, which ends the request. So a callback may throw only before
  // it has started another round or answered its caller. Must not throw.
  std::function<void(const absl::Status&)> on_exception;
  // If set, each mask runs once for each of its labels, which counts as one pass.
  std::shared_ptr<const ZeroShot> zero_shot;
  // Whether to compute a decoder's Sequence::LongestPrefix() once, before the first round. Not with
  // `zero_shot`.
  bool shares_prefix = false;
};

// One request's access to the device: it makes a task of each round. One round is open at a time,
// and its callback runs on the scheduler's threads.
class Session final : public explain::Evaluator {
 public:
  Session(std::shared_ptr<TaskQueue> queue, SessionRequest request, int max_batch_tokens);

  void Evaluate(explain::Round round, Done done) override;
  void Differentiate(explain::GradientRound round, GradientsDone done) override;

  // Runs each of `sequences`, which have no units, instead of the request's own, as one round with
  // the `deadline` and `required` of explain::Round. `done` is called as Evaluate() calls it.
  void Classify(std::vector<Sequence> sequences, Clock::time_point deadline, int required,
                Done done);
  // Runs a round of any other kind.
  void Submit(std::unique_ptr<Task> task);

  const Sequence& sequence() const { return request_.sequence; }
  int max_batch_tokens() const { return max_batch_tokens_; }
  Usage usage() const;

 private:
  // `done`, for a task with a row for each label of any zero-shot task.
  Done Combining(Done done) const;

  std::shared_ptr<TaskQueue> queue_;
  SessionRequest request_;
  std::shared_ptr<const MaskedSequences> input_;
  int max_batch_tokens_;
  bool prefix_pending_;
};

}  // namespace pith::schedule
