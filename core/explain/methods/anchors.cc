// Anchors, from Ribeiro, Singh and Guestrin, "Anchors: High-Precision Model-Agnostic Explanations"
// (AAAI 2018). docs/methods.md gives the steps.
#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "core/explain/methods/common/cell_search.h"
#include "core/explain/methods/table.h"

namespace pith::explain {
namespace {

// A set, and how often the samples that kept it also kept the decision. Its confidence bounds are
// the least and greatest rates whose Divergence() is at most some beta.
struct Arm {
  // The set is the first `grown` of the units that won their races, and `unit` if there is one.
  int grown = 0;
  int unit = -1;
  int samples = 0;
  int hits = 0;

  void Count(bool hit) {
    ++samples;
    hits += hit ? 1 : 0;
  }

  double precision() const { return samples == 0 ? 0 : static_cast<double>(hits) / samples; }

  // samples * KL(precision || rate).
  double Divergence(double rate) const {
    const auto term = [&](int count, double chance) {
      return count == 0 ? 0 : count * std::log(count / (samples * chance));
    };
    return term(hits, rate) + term(samples - hits, 1 - rate);
  }

  double LowerBound(double beta) const { return samples == 0 ? 0 : BoundTowards(0, beta); }
  double UpperBound(double beta) const { return BoundTowards(1, beta); }

  // Bisects, and rounds away from the precision so that the bound holds.
  double BoundTowards(double outside, double beta) const {
    double inside = precision();
    while (std::abs(outside - inside) > 1e-9) {
      const double middle = (inside + outside) / 2;
      (Divergence(middle) <= beta ? inside : outside) = middle;
    }
    return outside;
  }
};

// Alternates between confirming one set and racing the sets that add a unit to it. Each stage holds
// its sets in arms_, and ends when it wants no more samples or can have none.
class AnchorSearch final : public CellSearch {
 public:
  AnchorSearch(const Problem& problem, const Cell& blank, double min_precision)
      : CellSearch(blank),
        units_(problem.units),
        size_(problem.sizes[blank.level]),
        min_precision_(min_precision),
        samples_left_(problem.masks_per_level() - 1),
        random_(CellStream(problem, blank)),
        arms_(1) {}

  std::vector<Mask> Propose(bool late) override {
    while (stage_ != Stage::kScore) {
      if (shortage_ == StopReason::kRunning) {
        drawn_for_ = stage_ == Stage::kConfirm ? WantedToConfirm() : WantedToRace();
        if (const int allowed = late ? 0 : samples_left_; std::ssize(drawn_for_) > allowed) {
          shortage_ = late ? StopReason::kDeadline : StopReason::kBudget;
          drawn_for_.resize(allowed);
        }
        if (!drawn_for_.empty()) return DrawSamples();
      } else if (late && samples_left_ > 0) {
        shortage_ = StopReason::kDeadline;
      }
      EndStage();
    }
    return {MaskFor(cell_.metric, SetOf(arms_.front()))};
  }

  bool Observe(int index, const Mask& mask, const Score& score) override {
    if (stage_ != Stage::kScore) {
      --samples_left_;
      arms_[drawn_for_[index]].Count(score.keeps_decision);
      samples_.push_back({mask, drawn_for_[index], score.keeps_decision});
      return false;
    }
    const Arm& arm = arms_.front();
    const bool found = IsAnchor(arm);
    cell_.anchor = {arm.precision(), ConfirmedPrecision(arm), arm.samples, found};
    const bool complete =
        shortage_ == StopReason::kRunning || (found && shortage_ == StopReason::kBudget);
    cell_.stop_reason = complete ? StopReason::kComplete : shortage_;
    return cell_.Offer(mask, score.log_odds);
  }

 private:
  static constexpr double kRisk = 0.1;
  static constexpr double kPrecisionSlack = 0.05;
  static constexpr double kRaceSlack = 0.15;
  static constexpr int kBatch = 10;
  static constexpr int kMostFirstSamples = 64;  // Per round.
  static constexpr int kInherited = -1;

  enum class Stage { kConfirm, kGrow, kFinalRace, kScore };

  struct Sample {
    Mask mask;
    int arm = kInherited;  // The arm that it was drawn for.
    bool hit = false;
  };

  Mask SetOf(const Arm& arm) const {
    Mask set = Mask::None(units_);
    for (const int unit : std::span(grown_).first(arm.grown)) set.Set(unit);
    if (arm.unit >= 0) set.Set(arm.unit);
    return set;
  }

  static double ConfirmedPrecision(const Arm& arm) { return arm.LowerBound(std::log(1 / kRisk)); }

  bool IsAnchor(const Arm& arm) const {
    return arm.precision() >= min_precision_ &&
           ConfirmedPrecision(arm) > min_precision_ - kPrecisionSlack;
  }

  // The first of the most precise arms that have samples; -1 if none has.
  int Leader() const {
    int leader = -1;
    for (int arm = 0; arm < std::ssize(arms_); ++arm) {
      if (arms_[arm].samples == 0) continue;
      if (leader < 0 || arms_[arm].precision() > arms_[leader].precision()) leader = arm;
    }
    return leader;
  }

  // The two Wanted functions list the arm of each sample to draw.
  std::vector<int> WantedToConfirm() const {
    const Arm& arm = arms_.front();
    const bool open = arm.samples == 0 || (arm.precision() >= min_precision_ && !IsAnchor(arm));
    return std::vector<int>(open ? kBatch : 0);
  }

  // One round of KL-LUCB (Kaufmann and Kalyanakrishnan, 2013).
  std::vector<int> WantedToRace() {
    const int count = static_cast<int>(arms_.size());
    std::vector<int> wanted;
    for (int arm = 0; arm < count && std::ssize(wanted) < kMostFirstSamples; ++arm) {
      if (arms_[arm].samples == 0) wanted.push_back(arm);
    }
    if (!wanted.empty() || count == 1) return wanted;

    const double u = std::log(405.5 * count * std::pow(++race_round_, 1.1) / kRisk);
    const double beta = u + std::log(u);
    const int leader = Leader();
    int rival = -1;
    double highest = -1;
    for (int arm = 0; arm < count; ++arm) {
      if (arm == leader) continue;
      // One divergence rules out most arms, where their bound would take thirty.
      if (arms_[arm].precision() <= highest && arms_[arm].Divergence(highest) >= beta) continue;
      if (const double bound = arms_[arm].UpperBound(beta); bound > highest) {
        rival = arm;
        highest = bound;
      }
    }
    if (highest - arms_[leader].LowerBound(beta) > kRaceSlack) {
      for (int i = 0; i < kBatch; ++i) wanted.insert(wanted.end(), {leader, rival});
    }
    return wanted;
  }

  std::vector<Mask> DrawSamples() {
    std::vector<Mask> masks;
    for (const int arm : drawn_for_) {
      Mask& mask = masks.emplace_back(SetOf(arms_[arm]));
      std::uint64_t coins = 0;
      for (int unit = 0; unit < mask.size(); ++unit, coins >>= 1) {
        if (unit % 64 == 0) coins = random_.Bits();
        if ((coins & 1) != 0) mask.Set(unit);
      }
    }
    return masks;
  }

  void EndStage() {
    race_round_ = 0;
    if (stage_ == Stage::kConfirm) {
      if (IsAnchor(arms_.front())) {
        stage_ = Stage::kScore;
        return;
      }
      winners_.push_back(arms_.front());
      return WorthGrowing() ? StartGrowing() : StartFinalRace();
    }
    const int leader = Leader();
    if (stage_ == Stage::kGrow) return leader < 0 ? StartFinalRace() : StartConfirming(leader);
    arms_ = {arms_[std::max(leader, 0)]};
    stage_ = Stage::kScore;
  }

  // With no samples to come, a larger set has only some of this one's. If those all agree, it can
  // neither be more precise nor become an anchor.
  bool WorthGrowing() const {
    const Arm& last = winners_.back();
    const bool settled = shortage_ != StopReason::kRunning && last.grown > 0 &&
                         (last.hits == 0 || last.hits == last.samples);
    return last.grown < size_ && !settled;
  }

  void StartGrowing() {
    const int grown = winners_.back().grown;
    const std::vector<int> outsiders = (~SetOf(winners_.back())).Ones();
    arms_.clear();
    for (const int unit : outsiders) arms_.push_back({.grown = grown, .unit = unit});
    for (Sample& sample : samples_) {
      sample.arm = kInherited;
      for (std::size_t arm = 0; arm < arms_.size(); ++arm) {
        if (sample.mask[outsiders[arm]]) arms_[arm].Count(sample.hit);
      }
    }
    stage_ = Stage::kGrow;
  }

  void StartConfirming(int leader) {
    Arm arm = arms_[leader];
    const int added = std::exchange(arm.unit, -1);
    grown_.push_back(added);
    ++arm.grown;
    std::erase_if(samples_, [&](const Sample& sample) {
      return sample.arm == kInherited ? !sample.mask[added] : sample.arm != leader;
    });
    arms_ = {arm};
    stage_ = Stage::kConfirm;
  }

  // The empty set takes part only if it never grew.
  void StartFinalRace() {
    arms_.assign(winners_.begin() + (winners_.size() > 1 ? 1 : 0), winners_.end());
    stage_ = Stage::kFinalRace;
  }

  int units_;
  int size_;
  double min_precision_;
  int samples_left_;
  Random random_;
  Stage stage_ = Stage::kConfirm;
  std::vector<Arm> arms_;
  std::vector<int> grown_;       // The units that won their races, in order.
  std::vector<Arm> winners_;     // Of each size so far, from 0.
  std::vector<Sample> samples_;  // Only those that the next size may inherit.
  std::vector<int> drawn_for_;   // The arm of each sample in the open round.
  int race_round_ = 0;
  StopReason shortage_ = StopReason::kRunning;  // Set once a wanted sample cannot be drawn.
};

constexpr MethodOption kAnchorsOptions[] = {
    {"min_precision", 0.5, 1, [](const Problem&) { return 0.95; }}};

Cost AnchorsCost(const Problem& problem, const OptionValues& /*options*/) {
  return {2 * problem.scoring_cost(), "Anchors needs a sample and a mask scored for each level"};
}

std::int64_t AnchorsBytes(const Problem& problem, const OptionValues& /*options*/) {
  const std::int64_t samples = problem.masks_per_level() * 3 * MaskBytes(problem.units);
  return CellBytes(problem) + problem.cells() * (samples + 96 * problem.units);
}

std::unique_ptr<Method> ConstructAnchors(const Problem& problem, const OptionValues& options) {
  const double min_precision = options[0];
  return SearchCells(problem, [&](const Cell& cell) {
    return std::make_unique<AnchorSearch>(problem, cell, min_precision);
  });
}

}  // namespace

constinit const MethodInfo kAnchors = {
    .name = "anchors",
    .needs = {.decision = true},
    .spends_budget = true,
    .options = kAnchorsOptions,
    .cost = AnchorsCost,
    .host_bytes = AnchorsBytes,
    .construct = ConstructAnchors,
};

}  // namespace pith::explain
