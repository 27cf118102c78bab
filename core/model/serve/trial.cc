#include "core/model/serve/trial.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"

namespace pith::model {

schedule::Batch TrialBatch(const Config& config, int longest, int seed) {
  schedule::Batch batch;
  longest = std::min(longest, config.max_tokens());
  // Wide enough to cross the usual windows, and to reach the logarithmic buckets of distance.
  const int gap = std::min(200, config.max_tokens() - longest);
  for (int token = 0; token < longest; ++token) {
    batch.ids.push_back((1000 + 37 * token + 101 * seed) % config.vocabulary);
    batch.type_ids.push_back(0);
    batch.positions.push_back(token <= longest / 2 ? token : token + gap);
  }
  for (const int wanted : {2, 3, 3, 17, longest}) {
    const int length = std::min(wanted, longest);
    for (int i = 0; i < length; ++i) batch.tokens.push_back(std::int64_t{i} * longest / length);
    batch.row_starts.push_back(static_cast<int>(batch.tokens.size()));
  }
  AddTrialHeads(config, batch);
  return batch;
}

void AddTrialHeads(const Config& config, schedule::Batch& batch) {
  if (!config.causal) return;
  batch.head_offsets.clear();
  batch.targets.clear();
  batch.labels = 2;
  for (int row = 0; row < batch.rows(); ++row) {
    const int last = batch.head_offsets.emplace_back(batch.length(row) - 1);
    for (int label = 0; config.predicts_next && label < batch.labels; ++label) {
      batch.targets.push_back({row, label, last, (500 + label) % config.vocabulary});
    }
  }
}

absl::Status CheckAgreement(const absl::StatusOr<explain::Logits>& actual,
                            const explain::Logits& expected, Precision precision) {
  // On trained models, float16 alone moves these rows by up to 0.008.
  const double tolerance = precision == Precision::kFloat16 ? 0.02 : 1e-3;
  PITH_RETURN_IF_ERROR(actual.status());
  const auto close = [&](float a, float b) {
    return std::abs(a - b) <= tolerance * (1 + std::abs(b));
  };
  return std::ranges::equal(actual->values, expected.values, close)
             ? absl::OkStatus()
             : absl::InternalError("The results differ from those of the plain path.");
}

}  // namespace pith::model
