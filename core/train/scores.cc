#include "core/train/scores.h"

#include <algorithm>

#include "core/explain/metric.h"

namespace pith::train {

void Tally::Add(std::span<const float> logits, std::span<const int> gold) {
  const int top = explain::PredictedLabel(logits);
  bool exact = true;
  for (int label = 0; label < std::ssize(counts_); ++label) {
    const bool is_predicted = multi_label_ ? logits[label] >= 0 : label == top;
    const bool is_gold = std::ranges::binary_search(gold, label);
    counts_[label].gold += is_gold ? 1 : 0;
    counts_[label].predicted += is_predicted ? 1 : 0;
    counts_[label].both += is_gold && is_predicted ? 1 : 0;
    exact &= is_gold == is_predicted;
  }
  ++examples_;
  exact_ += exact ? 1 : 0;
}

Scores Tally::scores() const {
  double f1_sum = 0;
  int labels = 0;
  for (const Counts& counts : counts_) {
    if (counts.gold + counts.predicted == 0) continue;
    f1_sum += 2.0 * counts.both / (counts.gold + counts.predicted);
    ++labels;
  }
  return {.accuracy = static_cast<double>(exact_) / std::max(examples_, 1),
          .macro_f1 = f1_sum / std::max(labels, 1)};
}

}  // namespace pith::train
