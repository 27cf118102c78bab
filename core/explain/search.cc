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
        exact_{MaskIndex(options_.units)},
        drafts_{MaskIndex(options_.units)} {}

  // Runs rounds until one has to wait for the model or the search ends.
  void Advance() {
    while (true) {
      proposal_ = method_->Propose(late_);
      if (proposal_.size() == 0) return Finish();
      if (StartRound()) return;
      ObserveMasks();
    }
  }

 private:
  struct Known {
    double log_odds = 0;
    bool keeps_decision = false;
  };

  // The masks that one model has scored: the exact one, or its draft.
  struct Memory {
    MaskIndex index;
    std::vector<Known> known;  // By number in `index`.
  };

  Memory& memory() { return proposal_.draft ? drafts_ : exact_; }

  // Probes and drafts wait for the whole input, which names the target.
  bool AwaitsWhole() const {
    return exact_.known.empty() && (proposal_.draft || !proposal_.probes.empty());
  }

  // Returns false if the open proposal has nothing to run.
  bool StartRound() {
    if (!proposal_.probes.empty() && !AwaitsWhole()) {
      Differentiate();
      return true;
    }
    Round round =
        AwaitsWhole() ? Round{.masks = exact_.index.TakeFresh(), .required = 1} : UnknownMasks();
    if (round.masks.empty()) return false;
    evaluator_->Evaluate(std::move(round),
                         [self = shared_from_this()](absl::StatusOr<Logits> logits) {
                           self->OnLogits(std::move(logits));
                         });
    return true;
  }

  Round UnknownMasks() {
    MaskIndex& index = memory().index;
    const int known = static_cast<int>(memory().known.size());
    Round round{
        .deadline = options_.deadline, .required = known == 0 ? 1 : 0, .draft = proposal_.draft};
    numbers_.clear();
    for (const Mask& mask : proposal_.masks) {
      numbers_.push_back(index.Add(mask));
      if (std::ssize(numbers_) <= proposal_.required) round.required = index.size() - known;
    }
    round.masks = index.TakeFresh();
    return round;
  }

  void Differentiate() {
    evaluator_->Differentiate({.variable = proposal_.variable,
                               .probes = proposal_.probes,
                               .head = options_.head,
                               .target = result_.target,
                               .deadline = options_.deadline,
                               .required = proposal_.required},
                              [self = shared_from_this()](absl::StatusOr<Gradients> gradients) {
                                self->OnGradients(std::move(gradients));
                              });
  }

  void OnLogits(absl::StatusOr<Logits> logits) {
    if (!logits.ok()) return std::move(done_)(logits.status());
    const bool awaited = AwaitsWhole();
    if (exact_.known.empty()) Begin(logits->row(0));
    Memory& scored = awaited ? exact_ : memory();
    for (int row = 0; row < logits->rows(); ++row) {
      scored.known.push_back({TargetLogOdds(logits->row(row)), KeepsDecision(logits->row(row))});
    }
    scored.index.Truncate(static_cast<int>(scored.known.size()));
    if (awaited && StartRound()) return;
    ObserveMasks();
    Advance();
  }

  void Begin(std::span<const float> whole) {
    result_.logits.assign(whole.begin(), whole.end());
    result_.target = options_.target.value_or(PredictedLabel(whole));
    const Known known{TargetLogOdds(whole), KeepsDecision(whole)};
    // The draft never runs the whole input.
    drafts_.index.TakeFresh();
    drafts_.known.push_back(known);
    method_->Begin({known.log_odds, known.keeps_decision});
  }

  // A probe's score is not recorded for lookup. It can differ from a forward pass's by rounding,
  // and one metric's result would then depend on the other's probes.
  void OnGradients(absl::StatusOr<Gradients> gradients) {
    if (!gradients.ok()) return std::move(done_)(gradients.status());
    std::vector<Score> scores;
    scores.reserve(gradients->by_unit.size());
    for (int row = 0; row < std::ssize(gradients->by_unit); ++row) {
      scores.push_back({.log_odds = TargetLogOdds(gradients->logits.row(row)),
                        .gradient = gradients->by_unit[row]});
    }
    Observe(scores);
    Advance();
  }

  double TargetLogOdds(std::span<const float> logits) const {
    return LogOdds(options_.head, logits, result_.target);
  }

  bool KeepsDecision(std::span<const float> logits) const {
    if (!options_.threshold) return PredictedLabel(logits) == result_.target;
    const auto selected = [&](std::span<const float> row) {
      return Probability(options_.head, TargetLogOdds(row)) >= *options_.threshold;
    };
    return selected(logits) == selected(result_.logits);
  }

  // Hands the method as much of its proposal as has been scored.
  void ObserveMasks() {
    std::vector<Score> scores;
    scores.reserve(numbers_.size());
    const std::vector<Known>& known = memory().known;
    for (const int number : numbers_) {
      if (number >= std::ssize(known)) break;
      scores.push_back({known[number].log_odds, known[number].keeps_decision});
    }
    Observe(scores);
  }

  void Observe(std::span<const Score> scores) {
    const bool report = method_->Observe(scores) && options_.on_progress;
    if (report || options_.trace) ReadCells();
    if (options_.trace) ExtendTraces();
    if (report && std::ranges::all_of(result_.cells, &Cell::answered)) {
      result_.saliences = method_->Saliences();
      options_.on_progress(result_);
    }
    late_ = late_ || std::ssize(scores) < proposal_.size() || Clock::now() >= options_.deadline;
  }

  void ReadCells() {
    result_.cells = method_->Cells();
    std::vector<std::int64_t>& totals = result_.evaluations;
    totals.clear();
    for (const Cell& cell : result_.cells) {
      if (cell.level == 0) totals.push_back(method_->SharedEvaluations(std::ssize(totals)));
      totals.back() += cell.evaluations;
    }
  }

  void ExtendTraces() {
    traces_.resize(result_.cells.size());
    for (std::size_t metric = 0; metric < result_.evaluations.size(); ++metric) {
      const std::size_t levels = result_.cells.size() / result_.evaluations.size();
      const auto cells = std::span(result_.cells).subspan(metric * levels, levels);
      const auto traces = std::span(traces_).subspan(metric * levels, levels);
      const std::int64_t total = result_.evaluations[metric];
      if (!std::ranges::all_of(cells, &Cell::answered)) continue;
      if (!traces[0].empty() && traces[0].back().evaluations == total) continue;
      for (const Cell& cell : cells) traces[cell.level].push_back({total, cell.log_odds});
    }
  }

  void Finish() {
    ReadCells();
    for (Cell& cell : result_.cells) {
      if (cell.stop_reason == StopReason::kRunning) cell.stop_reason = StopReason::kDeadline;
    }
    result_.saliences = method_->Saliences();
    result_.traces = std::move(traces_);
    std::move(done_)(std::move(result_));
  }

  std::unique_ptr<Method> method_;
  std::shared_ptr<Evaluator> evaluator_;
  SearchOptions options_;
  SearchDone done_;
  Memory exact_;
  Memory drafts_;
  Proposal proposal_;         // The open one.
  std::vector<int> numbers_;  // Of its masks.
  bool late_ = false;
  SearchResult result_;
  std::vector<std::vector<TracePoint>> traces_;
};

}  // namespace

void RunSearch(std::unique_ptr<Method> method, std::shared_ptr<Evaluator> evaluator,
               SearchOptions options, SearchDone done) {
  std::make_shared<Search>(std::move(method), std::move(evaluator), std::move(options),
                           std::move(done))
      ->Advance();
}

}  // namespace pith::explain
