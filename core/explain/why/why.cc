#include "core/explain/why/why.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "core/explain/memory.h"
#include "core/explain/methods/faded_gradient.h"
#include "core/explain/methods/guided/smaller_sets.h"
#include "core/explain/problem.h"
#include "core/explain/why/minimal_search.h"

namespace pith::explain {
namespace {

// The most units that a person would still call a small set.
constexpr int kLargestFlip = 16;
// The most rounds of exploring before the first check, and after each.
constexpr int kExplorations = 4;
constexpr int kExplorationsAfterCheck = 2;
// How many of a search's opening sets run even past the deadline.
constexpr int kRequiredOpening = 4;

// The sets that one search wants in a round. The first `required` run even past the deadline.
struct Wanted {
  std::vector<Mask> sets;
  int required = 0;
};

// Kept alive by the callback of its open round.
class WhySearch : public std::enable_shared_from_this<WhySearch> {
 public:
  WhySearch(WhyProblem problem, std::shared_ptr<Evaluator> evaluator, WhyDone done)
      : problem_(std::move(problem)), evaluator_(std::move(evaluator)), done_(std::move(done)) {}

  void Start() {
    result_.evaluations = problem_.cost_per_mask;
    evaluator_->Evaluate(
        {.masks = {Mask::All(problem_.units), Mask::None(problem_.units)}, .required = 2},
        Then(&WhySearch::OnEnds));
  }

 private:
  template <typename Value>
  absl::AnyInvocable<void(absl::StatusOr<Value>) &&> Then(void (WhySearch::*next)(const Value&)) {
    return [self = shared_from_this(), next](const absl::StatusOr<Value>& value) {
      value.ok() ? (*self.*next)(*value) : std::move(self->done_)(value.status());
    };
  }

  void OnEnds(const Logits& logits) {
    result_.logits.assign(logits.row(0).begin(), logits.row(0).end());
    result_.baseline.assign(logits.row(1).begin(), logits.row(1).end());
    const Decision& decision = decision_.emplace(problem_.question, logits.row(0), logits.row(1));
    result_.target = decision.target();
    result_.threshold = decision.threshold();
    result_.log_threshold = decision.log_threshold();
    result_.same_when_empty = decision.can_flip() && decision.Stands(result_.baseline).met;

    Differentiate(kFade);
  }

  void Differentiate(float fade) {
    const Decision& decision = *decision_;
    const Probe probe{.mask = Mask::All(problem_.units), .fade = fade};
    fade_ = fade;
    GradientRound round{.variable = Variable::kAttention,
                        .probes = {probe},
                        .head = problem_.question.head,
                        .target = decision.target()};
    // Of two labels, one's gradient is the other's negated.
    if (decision.enough_side().label != decision.target() && result_.logits.size() > 2) {
      round.probes.emplace_back(probe).target = decision.enough_side().label;
    }
    round.required = static_cast<int>(round.probes.size());
    result_.evaluations += std::int64_t{kCostPerProbe} * round.required;
    evaluator_->Differentiate(std::move(round), Then(&WhySearch::OnGradients));
  }

  void OnGradients(const Gradients& gradients) {
    const Decision& decision = *decision_;
    const auto log_odds = [&](std::span<const float> logits) {
      return LogOdds(problem_.question.head, logits, decision.target());
    };
    if (fade_ == kFade && Clock::now() < problem_.deadline &&
        IsSaturated(log_odds(result_.logits), log_odds(gradients.logits.row(0)),
                    gradients.by_unit.front()) &&
        problem_.budget - result_.evaluations >= LeastWhyBudget(problem_.cost_per_mask)) {
      return Differentiate(kDeepFade);
    }
    for (const float gradient : gradients.by_unit.front()) {
      result_.importances.push_back(decision.flip_side().sign * gradient);
    }
    std::vector<double> for_enough = result_.importances;
    if (gradients.by_unit.size() > 1) std::ranges::copy(gradients.by_unit[1], for_enough.begin());

    std::vector<Wanted> wanted;
    wanted.push_back(Open({.metric = Metric::kSufficiency,
                           .goal = std::bind_front(&Decision::Enough, decision),
                           .most = problem_.units,
                           .importances = std::move(for_enough)}));
    if (decision.can_flip()) {
      wanted.push_back(Open({.metric = Metric::kComprehensiveness,
                             .goal = std::bind_front(&Decision::Flips, decision),
                             .most = std::min(problem_.units, kLargestFlip),
                             .importances = result_.importances}));
    }
    settled_.resize(searches_.size());
    if (!Score(wanted, std::max(ExplorationRoom(), 2), problem_.draft)) Advance();
  }

  // Adds a search, and returns its first sets.
  Wanted Open(MinimalSearch::Options options) {
    options.sentences = problem_.sentences;
    options.fixed_share = problem_.fixed_share;
    MinimalSearch& search = searches_.emplace_back(std::move(options));
    const Mask whole = MaskFor(search.metric(), Mask::All(problem_.units));
    search.Record(whole, result_.logits, /*exact=*/true);
    search.Record(~whole, result_.baseline, /*exact=*/true);
    Wanted wanted{search.Open()};
    wanted.required = std::min(static_cast<int>(wanted.sets.size()), kRequiredOpening);
    return wanted;
  }

  // Explores while that pays, then checks the best sets exactly. A check that finds a smaller set,
  // or that the draft was wrong, lets that search explore again.
  void Advance() {
    late_ = late_ || Clock::now() >= problem_.deadline;
    if (!Explore() && !Check()) Finish();
  }

  // Both return whether they started a round, after which another thread may own this object.
  bool Explore() {
    if (explorations_left_ == 0) return false;
    std::vector<Wanted> wanted(searches_.size());
    for (std::size_t i = 0; i < searches_.size(); ++i) {
      if (!settled_[i]) wanted[i].sets = searches_[i].Explore();
      settled_[i] = wanted[i].sets.empty();
    }
    if (std::ranges::count(settled_, false) == 0) return false;
    --explorations_left_;
    if (!late_ && Score(wanted, ExplorationRoom(), problem_.draft)) return true;
    cut_short_ = true;
    return false;
  }

  bool Check() {
    std::vector<Wanted> wanted;
    for (MinimalSearch& search : searches_) {
      Wanted& each = wanted.emplace_back(Wanted{search.StartCheck(), search.BestIsDraft() ? 1 : 0});
      if (late_ || std::ssize(each.sets) > MasksLeft()) each.sets.resize(each.required);
    }
    checking_ = true;
    explorations_left_ = kExplorationsAfterCheck;
    return Score(wanted, MasksLeft(), /*draft=*/false);
  }

  int MasksLeft() const {
    return static_cast<int>(problem_.budget - result_.evaluations) / problem_.cost_per_mask;
  }

  // The last third of the budget is kept for the checks.
  int ExplorationRoom() const { return MasksLeft() - problem_.budget / problem_.cost_per_mask / 3; }

  // Starts a round with up to `room` of the sets, unless there is none. The searches take turns, in
  // case the room or the deadline cuts it short.
  bool Score(const std::vector<Wanted>& wanted, int room, bool draft) {
    Round round{.deadline = problem_.deadline, .draft = draft};
    open_.clear();
    open_exact_ = !draft;
    std::size_t widest = 0;
    for (const Wanted& each : wanted) widest = std::max(widest, each.sets.size());
    for (std::size_t index = 0; index < widest; ++index) {
      for (std::size_t search = 0; search < wanted.size() && std::ssize(open_) < room; ++search) {
        if (index >= wanted[search].sets.size()) continue;
        const Mask& set = wanted[search].sets[index];
        open_.emplace_back(search, set);
        round.masks.push_back(MaskFor(searches_[search].metric(), set));
        if (std::cmp_less(index, wanted[search].required))
          round.required = static_cast<int>(open_.size());
      }
    }
    if (open_.empty()) return false;
    evaluator_->Evaluate(std::move(round), Then(&WhySearch::OnScores));
    return true;
  }

  void OnScores(const Logits& logits) {
    for (int row = 0; row < logits.rows(); ++row) {
      const auto& [search, set] = open_[row];
      searches_[search].Record(set, logits.row(row), open_exact_);
    }
    if (std::exchange(checking_, false)) {
      for (std::size_t i = 0; i < searches_.size(); ++i) settled_[i] = searches_[i].PassedCheck();
    }
    result_.evaluations += std::int64_t{logits.rows()} * problem_.cost_per_mask;
    late_ = late_ || logits.rows() < std::ssize(open_);
    Advance();
  }

  void Finish() {
    // The whole input is always enough.
    result_.enough = searches_.front().Answer().value();
    if (searches_.size() > 1) result_.flip = searches_.back().Answer();
    const bool unchecked = std::ranges::any_of(
        searches_, [](const MinimalSearch& search) { return !search.Unchecked().empty(); });
    if (cut_short_ || unchecked) {
      result_.stop_reason = late_ ? StopReason::kDeadline : StopReason::kBudget;
    }
    std::move(done_)(std::move(result_));
  }

  WhyProblem problem_;
  std::shared_ptr<Evaluator> evaluator_;
  WhyDone done_;
  WhyResult result_;
  std::optional<Decision> decision_;
  float fade_ = 1;                       // Of the last gradient.
  std::vector<MinimalSearch> searches_;  // For `enough`, and then for `flip`.
  std::vector<bool> settled_;            // By search: whether it has nothing more to explore.
  std::vector<std::pair<std::size_t, Mask>> open_;  // The round's sets, each with its search.
  bool open_exact_ = false;
  bool checking_ = false;
  int explorations_left_ = kExplorations;
  bool late_ = false;
  bool cut_short_ = false;
};

}  // namespace

int LeastWhyBudget(int cost_per_mask) { return 2 * kCostPerProbe + 5 * cost_per_mask; }

std::int64_t WhyBytes(const WhyProblem& problem, int labels) {
  const int units = problem.units;
  const int masks = problem.budget / problem.cost_per_mask;
  // A check lists the best set less each of its members, and every scored set is kept.
  const std::int64_t checks = 3 * (units + kLargestFlip) * MaskBytes(units);
  return 2 * Guide::Bytes(units, masks, std::min(units, kMostSmallerSizes)) + checks +
         2 * RoundBytes(units, labels, masks) + ProbeBytes(units, labels, 2);
}

void RunWhy(WhyProblem problem, std::shared_ptr<Evaluator> evaluator, WhyDone done) {
  std::make_shared<WhySearch>(std::move(problem), std::move(evaluator), std::move(done))->Start();
}

}  // namespace pith::explain
