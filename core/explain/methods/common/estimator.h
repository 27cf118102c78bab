// The base of every method that first finds one salience for all metrics and levels.
#pragma once

#include <memory>
#include <span>

#include <absl/functional/any_invocable.h>

#include "core/explain/method.h"
#include "core/explain/methods/common/cell_search.h"
#include "core/explain/problem.h"

namespace pith::explain {

// Works out a salience over some rounds.
class Estimator {
 public:
  virtual ~Estimator() = default;

  // Whether it has observed all that it wants.
  virtual bool finished() const = 0;
  // As in Method. Called only until it is finished, and never after a round that was cut short.
  virtual void Begin(const Score& /*whole*/) {}
  virtual Proposal Propose() = 0;
  virtual void Observe(std::span<const Score> scores) = 0;
  // From the scores so far, which include the required ones. The metric is left unset.
  virtual Salience Estimate() const = 0;
};

// Runs `estimator`, then scores each level's MostImportant() units and stops with `ending`.
std::unique_ptr<Method> ScoreSalience(const Problem& problem, std::unique_ptr<Estimator> estimator,
                                      StopReason ending);

// The most memory that this takes, besides the estimator and its rounds.
std::int64_t SalienceBytes(const Problem& problem);

using SetsFromSalience = absl::AnyInvocable<SetList(std::span<const double> importances, int size)>;

// Runs `estimator`, then tries the `sets` of each cell's size. The salience is not reported.
std::unique_ptr<Method> SearchBySalience(const Problem& problem,
                                         std::unique_ptr<Estimator> estimator,
                                         SetsFromSalience sets);

}  // namespace pith::explain
