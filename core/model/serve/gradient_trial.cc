#include "core/model/serve/gradient_trial.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/base/error.h"
#include "core/model/serve/gradient_backend.h"
#include "core/model/serve/trial.h"

namespace pith::model {
namespace {

schedule::GradientBatch TrialRow(const Config& config) {
  constexpr std::array kKeeps = {1.0F, 0.2F, 0.0F};
  schedule::GradientBatch batch{.rows = TrialBatch(config, 12), .objectives = {{}}};
  schedule::Batch& row = batch.rows;
  const int length = static_cast<int>(row.ids.size());
  row.tokens.resize(length);
  std::iota(row.tokens.begin(), row.tokens.end(), 0);
  row.row_starts = {0, length};
  AddTrialHeads(config, row);
  for (const int token : row.tokens) batch.keep.push_back(kKeeps[token % kKeeps.size()]);
  batch.along.assign(length, 0.75F);
  batch.origin_ids.assign(length, 0);
  batch.units = row.tokens;
  return batch;
}

// A small gradient is a difference of large terms, so its rounding goes by the list's largest.
bool GradientsAgree(const std::vector<float>& actual, const std::vector<float>& expected) {
  float largest = 0;
  for (const float value : expected) largest = std::max(largest, std::abs(value));
  return std::ranges::equal(
      actual, expected, [&](float a, float b) { return std::abs(a - b) <= 1e-2 * largest + 1e-5; });
}

}  // namespace

GradientTrial::GradientTrial(const Config& config, const Weights& weights)
    : batch_(TrialRow(config)),
      expected_(MakeGradientBackend(config, [&] { return weights; }, {})->Differentiate(batch_)) {}

absl::Status GradientTrial::Check(const schedule::GradientBackend& backend) const {
  PITH_RETURN_IF_ERROR(expected_.status());
  PITH_ASSIGN_OR_RETURN(const schedule::TokenGradients actual, backend.Differentiate(batch_));
  PITH_RETURN_IF_ERROR(CheckAgreement(actual.logits, expected_->logits, Precision::kFloat32));
  return GradientsAgree(actual.keep, expected_->keep) &&
                 GradientsAgree(actual.along, expected_->along) &&
                 GradientsAgree(actual.attention, expected_->attention)
             ? absl::OkStatus()
             : absl::InternalError("The gradients differ from those of the plain path.");
}

}  // namespace pith::model
