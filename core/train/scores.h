#pragma once

#include <span>
#include <vector>

#include "core/train/options.h"

namespace pith::train {

struct Scores {
  double accuracy = 0;
  double macro_f1 = 0;
  // For a regression head, instead of those.
  double mean_squared_error = 0;
  double pearson = 0;
};

// Of `values`, which must not be empty.
OutputScale ScaleOf(std::span<const double> values);

// Compares a regression head's outputs with as many gold scores, at least one. The correlation is 0
// if either side is constant.
Scores RegressionScores(std::span<const double> outputs, std::span<const double> gold);

// The best that a model can expect on `examples` without reading them: its accuracy or macro-F1,
// by the options' selection, or for a regression head its correlation.
double ChanceScore(std::span<const Example> examples, const Options& options);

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
