#pragma once

#include <optional>

#include "core/explain/method.h"
#include "core/explain/problem.h"

namespace pith::explain {

// Tells when one cell has stopped improving.
class StallWatch {
 public:
  explicit StallWatch(const Problem& problem)
      : rule_(problem.early_stopping), head_(problem.scale()) {}

  // Call after each round, once `cell` is answered. Always false without early stopping.
  bool HasStalled(const Cell& cell);

  // Whether its probability is too near the end of the scale for a gain to count. Always false
  // without early stopping.
  bool CannotGain(const Cell& cell) const;

  // Counts as a gain, and measures the next from `cell` as it stands.
  void Restart(const Cell& cell);

 private:
  double Progress(const Cell& cell) const;

  std::optional<EarlyStopping> rule_;
  Head head_;
  // At the last gain.
  std::optional<double> progress_;
  int evaluations_ = 0;
};

}  // namespace pith::explain
