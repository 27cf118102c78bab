#include "core/explain/scoring.h"

#include <utility>
#include <vector>

#include "core/explain/mask_index.h"

namespace pith::explain {

void ScoreMasks(Evaluator& evaluator, int units, std::span<const Mask> masks,
                Evaluator::Done done) {
  MaskIndex index(units);
  std::vector<int> rows = {0};
  for (const Mask& mask : masks) rows.push_back(index.Add(mask));

  auto expand = [rows = std::move(rows),
                 done = std::move(done)](absl::StatusOr<Logits> distinct) mutable {
    if (!distinct.ok()) return std::move(done)(std::move(distinct));
    Logits logits{.labels = distinct->labels};
    for (const int row : rows) {
      const std::span<const float> values = distinct->row(row);
      logits.values.insert(logits.values.end(), values.begin(), values.end());
    }
    std::move(done)(std::move(logits));
  };
  evaluator.Evaluate({.masks = index.TakeFresh()}, std::move(expand));
}

}  // namespace pith::explain
