#include "core/schedule/session.h"

#include "core/schedule/gradient_task.h"

namespace pith::schedule {

Session::Session(std::shared_ptr<TaskQueue> queue, SessionRequest request, int max_batch_tokens)
    : queue_(std::move(queue)),
      request_(std::move(request)),
      input_(std::make_shared<MaskedSequences>(std::vector{request_.sequence})),
      max_batch_tokens_(max_batch_tokens) {}

void Session::Evaluate(explain::Round round, Done done) {
  round.draft = round.draft && request_.draft != nullptr;
  const auto& backend = round.draft ? request_.draft : request_.backend;
  Submit(MakeForwardTask(backend, input_, std::move(round), std::move(done)));
}

void Session::Differentiate(explain::GradientRound round, GradientsDone done) {
  Submit(MakeGradientTask(request_.gradients, sequence(), std::move(round), std::move(done)));
}

void Session::Classify(std::vector<Sequence> sequences, Clock::time_point deadline, int required,
                       Done done) {
  explain::Round round{.masks = std::vector<explain::Mask>(sequences.size()),
                       .deadline = deadline,
                       .required = required};
  Submit(MakeForwardTask(request_.backend, std::make_shared<MaskedSequences>(std::move(sequences)),
                         std::move(round), std::move(done)));
}

}  // namespace pith::schedule
