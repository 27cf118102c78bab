#pragma once

#include <span>
#include <vector>

namespace pith::train {

struct Scores {
  double accuracy = 0;
  double macro_f1 = 0;
};

// Compares predictions with gold labels. A multi-label prediction is every label whose logit is at
// least 0, and is accurate only if it is exactly the gold set.
class Tally {
 public:
  Tally(int labels, bool multi_label) : counts_(labels), multi_label_(multi_label) {}

  // `gold` is in rising order.
  void Add(std::span<const float> logits, std::span<const int> gold);

  // Macro-F1 leaves out labels that were neither gold nor predicted.
  Scores scores() const;

 private:
  struct Counts {
    int gold = 0;
    int predicted = 0;
    int both = 0;
  };

  std::vector<Counts> counts_;
  bool multi_label_;
  int examples_ = 0;
  int exact_ = 0;
};

}  // namespace pith::train
