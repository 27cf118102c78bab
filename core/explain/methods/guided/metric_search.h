// The base of the methods that search all sizes of a metric together, with a Guide.
#pragma once

#include <memory>
#include <vector>

#include <absl/functional/function_ref.h>

#include "core/explain/method.h"
#include "core/explain/methods/guided/guide.h"
#include "core/explain/problem.h"

namespace pith::explain {

class MetricSearch {
 public:
  virtual ~MetricSearch() = default;

  // The sets of the next round; none once it has ended. In the first, the first required() of them
  // answer every cell.
  virtual std::vector<Mask> Propose() = 0;
  virtual int required() const = 0;
  virtual std::vector<Cell> Cells() const = 0;

  // As in Method.
  void Begin(const Score& whole);
  // Takes the score of a proposed set. Returns whether a cell's set changed.
  bool Observe(const Mask& set, const Score& score);
  // Ends a round, of which at least one set was observed.
  void EndRound();

  Metric metric() const { return metric_; }
  Salience GetSalience() const;

 protected:
  MetricSearch(const Problem& problem, Metric metric);

  virtual void Start(const Score& /*whole*/) {}
  virtual bool Take(const Mask& set, const Score& score) = 0;
  // Sets the stop reasons of the cells that have ended.
  virtual void Review() = 0;

  // How many random sets open each of `sizes` sizes.
  int OpeningSets(int sizes) const;
  // How many sets the next guided round has.
  int Width() const;
  // The weight of uncertainty in the upper confidence bound that picks sets.
  double Exploration() const;

  Problem problem_;
  Metric metric_;
  Guide guide_;
  int left_;          // Masks that the budget still pays for.
  double whole_ = 0;  // The whole input's log-odds.
  // -1 if the search is for the units that speak against the target. Set by Start().
  double direction_ = 1;
};

// Advances one search per metric, all in the same rounds.
std::unique_ptr<Method> SearchMetrics(
    const Problem& problem, absl::FunctionRef<std::unique_ptr<MetricSearch>(Metric)> make);

}  // namespace pith::explain
