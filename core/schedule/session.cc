#include "core/schedule/session.h"

#include <utility>
#include <vector>

#include "core/schedule/forward_task.h"
#include "core/schedule/gradient_task.h"

namespace pith::schedule {
namespace {

class QueuedSession final : public Session {
 public:
  QueuedSession(std::shared_ptr<TaskQueue> queue, SessionRequest request, int batch_tokens)
      : queue_(std::move(queue)),
        request_(std::move(request)),
        input_(std::make_shared<MaskedSequences>(std::vector{request_.sequence})),
        batch_tokens_(batch_tokens) {}

  void Evaluate(explain::Round round, Done done) override {
    if (request_.marginalize && !round.masks.empty()) {
      return RunMarginalized(queue_,
                             {.options = *request_.marginalize,
                              .classifier = request_.backend,
                              .sequence = request_.sequence,
                              .round = std::move(round),
                              .batch_tokens = batch_tokens_},
                             std::move(done));
    }
    queue_->Submit(MakeForwardTask(request_.backend, input_, std::move(round), std::move(done)));
  }

  void Differentiate(explain::GradientRound round, GradientsDone done) override {
    queue_->Submit(
        MakeGradientTask(request_.gradients, request_.sequence, std::move(round), std::move(done)));
  }

  void Classify(std::vector<Sequence> sequences, Clock::time_point deadline, int required,
                Done done) override {
    explain::Round round{.masks = std::vector<explain::Mask>(sequences.size()),
                         .deadline = deadline,
                         .required = required};
    queue_->Submit(MakeForwardTask(request_.backend,
                                   std::make_shared<MaskedSequences>(std::move(sequences)),
                                   std::move(round), std::move(done)));
  }

  Usage usage() const override { return queue_->usage(); }

 private:
  std::shared_ptr<TaskQueue> queue_;
  SessionRequest request_;
  std::shared_ptr<const MaskedSequences> input_;
  int batch_tokens_;
};

}  // namespace

std::shared_ptr<Session> MakeSession(std::shared_ptr<TaskQueue> queue, SessionRequest request,
                                     int batch_tokens) {
  return std::make_shared<QueuedSession>(std::move(queue), std::move(request), batch_tokens);
}

}  // namespace pith::schedule
