#include "core/explain/methods/common/stall.h"

namespace pith::explain {

bool StallWatch::HasStalled(const Cell& cell) {
  if (!rule_) return false;
  if (!progress_ || Progress(cell) > *progress_ + rule_->min_gain) Restart(cell);
  return cell.evaluations - evaluations_ >= rule_->patience;
}

bool StallWatch::CannotGain(const Cell& cell) const {
  return rule_ && head_ != Head::kRegression &&
         1 - Probability(head_, Merit(cell.metric, cell.log_odds)) < rule_->min_gain;
}

void StallWatch::Restart(const Cell& cell) {
  progress_ = Progress(cell);
  evaluations_ = cell.evaluations;
}

// A confident model's probability barely moves until its decision is about to flip. So on that side
// of 1/2, the sigmoid is replaced by its tangent there.
double StallWatch::Progress(const Cell& cell) const {
  const double merit = Merit(cell.metric, cell.log_odds);
  return head_ == Head::kRegression || merit > 0 ? Probability(head_, merit) : 0.5 + merit / 4;
}

}  // namespace pith::explain
