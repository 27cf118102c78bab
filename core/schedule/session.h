#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <vector>

#include "core/explain/evaluator.h"
#include "core/schedule/backend.h"
#include "core/schedule/gradient_backend.h"
#include "core/schedule/marginalize.h"
#include "core/schedule/sequence.h"
#include "core/schedule/task.h"

namespace pith::schedule {

// One request's way to the device. Its callbacks run on the scheduler's threads.
class Session : public explain::Evaluator {
 public:
  // Runs each of `sequences` whole, instead of the request's own, as one round with the
  // `deadline` and `required` of explain::Round. `done` is called as Evaluate() calls it.
  virtual void Classify(std::vector<Sequence> sequences, Clock::time_point deadline, int required,
                        Done done) = 0;

  virtual Usage usage() const = 0;
};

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
  // If set, takes the place of the sequence's Replace function.
  std::optional<Marginalize> marginalize;
};

// Turns the rounds of `request` into tasks for `queue`, whose batches hold `batch_tokens`.
std::shared_ptr<Session> MakeSession(std::shared_ptr<TaskQueue> queue, SessionRequest request,
                                     int batch_tokens);

}  // namespace pith::schedule
