#include "core/schedule/session.h"

#include <algorithm>
#include <iterator>

#include "core/schedule/gradient_task.h"

namespace pith::schedule {
namespace {

std::shared_ptr<const MaskedSequences> InputOf(const SessionRequest& request) {
  const Sequence& sequence = request.sequence;
  if (request.zero_shot && sequence.size() > 0) {
    return std::make_shared<MaskedSequences>(request.zero_shot->Expand(sequence),
                                             request.zero_shot->labels());
  }
  const int shared = request.shares_prefix ? sequence.LongestPrefix() : 0;
  return std::make_shared<MaskedSequences>(
      std::vector{sequence}, 1,
      shared > 0 ? std::make_shared<Prefix>(Prefix{.tokens = shared}) : nullptr);
}

}  // namespace

Session::Session(std::shared_ptr<TaskQueue> queue, SessionRequest request, int max_batch_tokens)
    : queue_(std::move(queue)),
      request_(std::move(request)),
      input_(InputOf(request_)),
      max_batch_tokens_(max_batch_tokens),
      prefix_pending_(input_->prefix != nullptr) {}

void Session::Evaluate(explain::Round round, Done done) {
  round.draft = round.draft && request_.draft != nullptr;
  const auto& backend = round.draft ? request_.draft : request_.backend;
  Submit(MakeForwardTask(backend, input_, std::move(round), Combining(std::move(done))));
}

void Session::Differentiate(explain::GradientRound round, GradientsDone done) {
  std::optional<GradientBatch::Objective> objective;
  if (const std::shared_ptr<const ZeroShot>& zero_shot = request_.zero_shot) {
    objective = zero_shot->objective();
    done = [zero_shot, round,
            done = std::move(done)](absl::StatusOr<explain::Gradients> rows) mutable {
      if (rows.ok()) rows = zero_shot->Combine(*rows, round);
      std::move(done)(std::move(rows));
    };
  }
  Submit(
      MakeGradientTask(request_.gradients, input_, std::move(round), objective, std::move(done)));
}

void Session::Classify(std::vector<Sequence> sequences, Clock::time_point deadline, int required,
                       Done done) {
  explain::Round round{.masks = std::vector<explain::Mask>(sequences.size()),
                       .deadline = deadline,
                       .required = required};
  const ZeroShot* zero_shot = request_.zero_shot.get();
  if (zero_shot != nullptr) {
    for (const Sequence& sequence : std::exchange(sequences, {})) {
      std::ranges::move(zero_shot->Expand(sequence), std::back_inserter(sequences));
    }
  }
  auto input = std::make_shared<MaskedSequences>(std::move(sequences),
                                                 zero_shot != nullptr ? zero_shot->labels() : 1);
  Submit(MakeForwardTask(request_.backend, std::move(input), std::move(round),
                         Combining(std::move(done))));
}

void Session::Submit(std::unique_ptr<Task> task) {
  if (std::exchange(prefix_pending_, false)) {
    task = MakePrefixTask(request_.backend, *input_,
                          [queue = queue_, next = std::move(task)](
                              const absl::StatusOr<explain::Logits>& filled) mutable {
                            filled.ok() ? queue->Submit(std::move(next))
                                        : next->Complete(filled.status(), 0);
                          });
  }
  queue_->Submit(std::move(task));
}

Usage Session::usage() const {
  Usage usage = queue_->usage();
  for (std::int64_t* rows : {&usage.rows, &usage.backward_rows, &usage.draft_rows}) {
    *rows /= input_->rows_per_mask;
  }
  return usage;
}

Session::Done Session::Combining(Done done) const {
  if (!request_.zero_shot) return done;
  return [zero_shot = request_.zero_shot,
          done = std::move(done)](absl::StatusOr<explain::Logits> rows) mutable {
    if (rows.ok()) rows = zero_shot->Combine(*rows);
    std::move(done)(std::move(rows));
  };
}

}  // namespace pith::schedule
