#include "core/explain/why/minimal_search.h"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <utility>

#include <absl/container/flat_hash_set.h>

#include "core/explain/evaluator.h"
#include "core/explain/level.h"
#include "core/explain/methods/common/salience.h"
#include "core/explain/methods/guided/ladder.h"
#include "core/explain/methods/guided/smaller_sets.h"

namespace pith::explain {
namespace {

// The most units of an opening set, and how many of the top units are also tried alone.
constexpr int kFew = 8;
constexpr int kSingles = 4;
// From this many units on, whole sentences are tried, and passes are spent more sparingly.
constexpr int kLongText = 50;

// How hard a search tries to narrow its set. Gains are in units saved. Tuned on the train sets of
// the jobs in docs/performance.md.
struct Effort {
  int width = 0;  // The most sets in a round, for a small set.
  double least_gain_for_pass = 0;
  double least_gain_for_round = 0;
  float exploration = 1;
};

// Kept sets are short, and so cheaper to score than removed ones.
Effort EffortFor(Metric metric, int units) {
  const bool kept = metric == Metric::kSufficiency;
  if (units < kLongText) return {kept ? 20 : 8, 0.1, kept ? 0.1 : 0.3, 1};
  return {kept ? 16 : 4, 0.4, kept ? 0.4 : 1.1, 0.5F};
}

std::vector<Mask> LessEachMember(const Mask& set) {
  std::vector<Mask> sets;
  set.ForEachOne([&](int unit) { sets.emplace_back(set).Flip(unit); });
  return sets;
}

}  // namespace

MinimalSearch::MinimalSearch(Options options)
    : options_(std::move(options)),
      units_(static_cast<int>(options_.importances.size())),
      guide_(options_.metric, options_.importances, /*seed=*/0) {}

void MinimalSearch::Record(const Mask& set, std::span<const float> logits, bool exact) {
  const auto [place, is_new] = places_.try_emplace(set, scored_.size());
  if (is_new) scored_.push_back({.set = set, .size = set.Count()});
  Scored& scored = scored_[place->second];
  if (scored.exact()) return;
  scored.verdict = options_.goal(logits);
  if (exact) scored.logits.assign(logits.begin(), logits.end());
  guide_.Record(set, scored.verdict.margin);
}

std::vector<Mask> MinimalSearch::Open() const {
  if (const Scored* best = Best(/*exact_only=*/true); best != nullptr && best->size == 0) return {};
  std::vector<Mask> sets = TopUnits(options_.importances, 1, std::min(options_.most, kFew));
  if (metric() == Metric::kSufficiency) {
    // These have so few tokens that they cost almost nothing.
    const std::vector<int> ranking = RankUnits(options_.importances);
    sets.push_back(FirstUnits(ranking, std::min(3, units_)));
    for (const int unit : ranking | std::views::take(kSingles)) {
      sets.emplace_back(Mask::None(units_)).Set(unit);
    }
  }
  return Unscored(std::move(sets));
}

std::vector<Mask> MinimalSearch::Explore() {
  const Scored* best = Best(/*exact_only=*/false);
  const bool found = best != nullptr && best->size < units_;
  if (!found && !std::exchange(widened_, true)) {
    if (std::vector<Mask> sets = Widen(); !sets.empty()) return sets;
  }
  std::vector<Mask> sets = DropTogether();
  std::ranges::move(Narrow(found ? best->size : std::min(options_.most + 1, units_), found),
                    std::back_inserter(sets));
  return Unscored(std::move(sets));
}

std::vector<Mask> MinimalSearch::DropTogether() const {
  if (!checked_) return {};
  std::vector<std::pair<double, int>> spare;  // By falling margin.
  for (const int unit : checked_->Ones()) {
    Mask less = *checked_;
    less.Flip(unit);
    const auto place = places_.find(less);
    if (place == places_.end() || !scored_[place->second].verdict.met) continue;
    spare.emplace_back(-scored_[place->second].verdict.margin, unit);
  }
  std::ranges::sort(spare);
  std::vector<Mask> sets;
  Mask set = *checked_;
  for (int dropped = 1, next = 2; dropped <= std::ssize(spare); ++dropped) {
    set.Flip(spare[dropped - 1].second);
    if (dropped != next) continue;
    sets.push_back(set);
    next += next / 2;
  }
  return sets;
}

std::vector<Mask> MinimalSearch::Widen() const {
  std::vector<Mask> sets = TopUnits(options_.importances, 2 * kFew, options_.most);
  if (units_ >= kLongText && !options_.sentences.empty()) {
    // A sentence that is too long to be the answer can still lead to one.
    std::ranges::move(TopSentences(options_.importances, options_.sentences, 4 * options_.most),
                      std::back_inserter(sets));
  }
  return Unscored(std::move(sets));
}

std::vector<Mask> MinimalSearch::Narrow(int limit, bool found) {
  Guide::Goal goal = SmallerSets(limit, found);
  for (Guide::Wish& wish : goal)
    wish.cost = PassCost(metric(), wish.size, units_, options_.fixed_share);
  // A large set gets more effort, since each member will also cost an exact pass to check.
  const Effort effort = EffortFor(metric(), units_);
  const int width = std::min(effort.width + limit * 3 / 20, Guide::kWidest);
  const double stakes = 1 + limit / 10.0;
  return Worthwhile(guide_.Suggest({&goal, 1}, width, effort.exploration),
                    effort.least_gain_for_pass / stakes, effort.least_gain_for_round / stakes);
}

std::vector<Mask> MinimalSearch::Unscored(std::vector<Mask> sets) const {
  absl::flat_hash_set<Mask> listed;
  std::erase_if(
      sets, [&](const Mask& set) { return places_.contains(set) || !listed.insert(set).second; });
  return sets;
}

std::vector<Mask> MinimalSearch::Unchecked() const {
  const Scored* best = Best(/*exact_only=*/false);
  if (best == nullptr) return checked_before_ ? std::vector<Mask>() : NearMiss();
  std::vector<Mask> sets = LessEachMember(best->set);
  std::erase_if(sets, [&](const Mask& set) { return FailsExactly(set); });
  if (!best->exact()) sets.insert(sets.begin(), best->set);
  return sets;
}

std::vector<Mask> MinimalSearch::NearMiss() const {
  const Scored* nearest = nullptr;
  for (const Scored& scored : scored_) {
    if (scored.exact() || scored.size > options_.most || scored.verdict.margin < -kDraftError)
      continue;
    if (nearest == nullptr || scored.verdict.margin > nearest->verdict.margin) nearest = &scored;
  }
  return nearest == nullptr ? std::vector<Mask>() : std::vector{nearest->set};
}

std::vector<Mask> MinimalSearch::StartCheck() {
  std::vector<Mask> sets = Unchecked();
  checked_ = BestSet();
  checked_before_ = true;
  return sets;
}

bool MinimalSearch::PassedCheck() const { return BestSet() == checked_; }

std::optional<Mask> MinimalSearch::BestSet() const {
  const Scored* best = Best(/*exact_only=*/false);
  return best == nullptr ? std::nullopt : std::optional(best->set);
}

bool MinimalSearch::BestIsDraft() const {
  const Scored* best = Best(/*exact_only=*/false);
  return best != nullptr && !best->exact();
}

std::optional<Evidence> MinimalSearch::Answer() const {
  const Scored* best = Best(/*exact_only=*/true);
  if (best == nullptr) return std::nullopt;
  Evidence evidence{.set = best->set, .logits = best->logits, .proven = true};
  evidence.minimal = std::ranges::all_of(LessEachMember(best->set),
                                         [&](const Mask& set) { return FailsExactly(set); });
  for (int size = 0; size < best->size && evidence.proven; ++size) {
    const auto tried = std::ranges::count_if(
        scored_, [&](const Scored& scored) { return scored.size == size && scored.exact(); });
    evidence.proven = CountSets(units_, size, static_cast<int>(tried) + 1) == tried;
  }
  return evidence;
}

const MinimalSearch::Scored* MinimalSearch::Best(bool exact_only) const {
  const auto rank = [](const Scored& each) { return std::pair(each.size, -each.verdict.margin); };
  const Scored* best = nullptr;
  for (const Scored& scored : scored_) {
    if (!scored.verdict.met || scored.size > options_.most) continue;
    if (exact_only && !scored.exact()) continue;
    if (best == nullptr || rank(scored) < rank(*best)) best = &scored;
  }
  return best;
}

bool MinimalSearch::FailsExactly(const Mask& set) const {
  const auto place = places_.find(set);
  if (place == places_.end()) return false;
  const Scored& scored = scored_[place->second];
  return scored.exact() && !scored.verdict.met;
}

}  // namespace pith::explain
