// The base of the methods that search all sizes of a metric together, with a Guide.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/explain/method.h"
#include "core/explain/methods/guided/guide.h"
#include "core/explain/problem.h"

namespace pith::explain {

// What a metric's search starts from.
struct Outset {
  Metric metric = Metric::kSufficiency;
  Score whole;                          // The whole input's.
  std::span<const double> importances;  // For the target. Valid only in the constructor.
  int masks = 0;                        // That the budget pays for.
};

class MetricSearch {
 public:
  // The sets of one round. The first `required` run even past the deadline.
  struct Sets {
    std::vector<Mask> sets;
    int required = 0;
  };

  virtual ~MetricSearch() = default;

  // None once it has ended. The required sets of the first round answer every cell.
  virtual Sets Propose() = 0;
  // Takes the score of a proposed set. Returns whether a cell's set changed.
  bool Observe(const Mask& set, const Score& score);
  // Ends a round, by setting the stop reasons of the cells that have ended.
  virtual void Review() = 0;
  virtual std::vector<Cell> Cells() const = 0;

  Metric metric() const { return metric_; }

 protected:
  // `direction` is -1 if the search is for the units that speak against the target, and else 1.
  MetricSearch(const Problem& problem, const Outset& outset, double direction);

  // As Observe(), and records the set in `guide_`.
  virtual bool Take(const Mask& set, const Score& score) = 0;
  // A round after the opening, of sets that are expected to gain at least `least_gain` for their
  // cost.
  Sets Suggest(std::span<const Guide::Goal> goals, double least_gain = 0);

  Problem problem_;
  Metric metric_;
  std::vector<double> importances_;  // Times the direction.
  Guide guide_;
  int left_;  // Masks that the budget still pays for.
};

using MakeMetricSearch =
    std::function<std::unique_ptr<MetricSearch>(const Problem&, const Outset&)>;

// Takes the faded gradient, and then advances one search per metric, all in the same rounds.
//
// It does without a gradient if the budget would no longer pay for `least` masks, or for `all`
// that there are to try. With none, the importances are zero.
std::unique_ptr<Method> SearchMetrics(const Problem& problem, int least, int all,
                                      MakeMetricSearch make);

}  // namespace pith::explain
