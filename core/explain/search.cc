#include "core/explain/search.h"

#include <algorithm>
#include <utility>

#include "core/explain/mask_index.h"

namespace pith::explain {
namespace {

// Kept alive by the callback of its open round.
class Search : public std::enable_shared_from_this<Search> {
 public:
  Search(std::unique_ptr<Method> method, std::shared_ptr<Evaluator> evaluator,
         SearchOptions options, SearchDone done)
      : method_(std::move(method)),
        evaluator_(std::move(evaluator)),
        options_(std::move(options)),
        done_(std::move(done)),
        index_(options_.units) {}

  // Runs rounds until one has to wait for the model or the search ends.
  void Advance() {
    do {
      const Proposal proposal = method_->Propose();
      if (proposal.masks.empty()) return Finish();

      const int scored = static_cast<int>(log_odds_.size());
      Round round{.deadline = options_.deadline, .required = scored == 0 ? 1 : 0};
      proposed_.clear();
      for (const Mask& mask : proposal.masks) {
        proposed_.push_back(index_.Add(mask));
        if (std::ssize(proposed_) <= proposal.required) round.required = index_.size() - scored;
      }
      round.masks = index_.TakeFresh();
      if (!round.masks.empty()) {
        return evaluator_->Evaluate(std::move(round),
                                    [self = shared_from_this()](absl::StatusOr<Logits> logits) {
                                      self->Resume(std::move(logits));
                                    });
      }
    } while (Observe());
    Finish();
  }

 private:
  void Resume(absl::StatusOr<Logits> logits) {
    if (!logits.ok()) return std::move(done_)(logits.status());
    if (log_odds_.empty()) {
      const std::span<const float> whole = logits->row(0);
      result_.logits.assign(whole.begin(), whole.end());
      result_.target = options_.target.value_or(PredictedLabel(whole));
    }
    for (int row = 0; row < logits->rows(); ++row) {
      log_odds_.push_back(LogOdds(options_.head, logits->row(row), result_.target));
    }
    Observe() ? Advance() : Finish();
  }

  // Hands the method as much of its proposal as has been scored. Returns whether to go on.
  bool Observe() {
    std::vector<double> scores;
    scores.reserve(proposed_.size());
    for (const int number : proposed_) {
      if (number >= std::ssize(log_odds_)) break;
      scores.push_back(log_odds_[number]);
    }
    if (method_->Observe(scores) && options_.on_progress) {
      result_.cells = method_->Cells();
      options_.on_progress(result_);
    }
    return scores.size() == proposed_.size() && Clock::now() < options_.deadline;
  }

  void Finish() {
    result_.cells = method_->Cells();
    for (Cell& cell : result_.cells) {
      if (cell.stop_reason == StopReason::kRunning) cell.stop_reason = StopReason::kDeadline;
    }
    std::move(done_)(std::move(result_));
  }

  std::unique_ptr<Method> method_;
  std::shared_ptr<Evaluator> evaluator_;
  SearchOptions options_;
  SearchDone done_;
  MaskIndex index_;
  std::vector<double> log_odds_;  // By number in index_.
  std::vector<int> proposed_;     // The numbers of the open proposal's masks.
  SearchResult result_;
};

}  // namespace

void RunSearch(std::unique_ptr<Method> method, std::shared_ptr<Evaluator> evaluator,
               SearchOptions options, SearchDone done) {
  std::make_shared<Search>(std::move(method), std::move(evaluator), std::move(options),
                           std::move(done))
      ->Advance();
}

}  // namespace pith::explain
