#include "core/model/serve/trial.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"

namespace pith::model {

schedule::Batch TrialBatch(const Config& config, int longest, int seed) {
  schedule::Batch batch;
  longest = std::min(longest, config.max_tokens());
  for (int position = 0; position < longest; ++position) {
    batch.ids.push_back((1000 + 37 * position + 101 * seed) % config.vocabulary);
    batch.type_ids.push_back(0);
    batch.positions.push_back(position);
  }
  for (const int length : {2, 3, 3, 17, longest}) {
    batch.tokens.insert(batch.tokens.end(), batch.positions.begin(),
                        batch.positions.begin() + std::min(length, longest));
    batch.row_starts.push_back(static_cast<int>(batch.tokens.size()));
  }
  return batch;
}

absl::Status CheckAgreement(const absl::StatusOr<explain::Logits>& actual,
                            const explain::Logits& expected, double tolerance) {
  PITH_RETURN_IF_ERROR(actual.status());
  const auto close = [&](float a, float b) {
    return std::abs(a - b) <= tolerance * (1 + std::abs(b));
  };
  return std::ranges::equal(actual->values, expected.values, close)
             ? absl::OkStatus()
             : absl::InternalError("The results differ from those of the plain path.");
}

}  // namespace pith::model
