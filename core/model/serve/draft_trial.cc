#include "core/model/serve/draft_trial.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include <absl/strings/str_format.h>

#include "core/base/error.h"
#include "core/base/random.h"
#include "core/schedule/batch_builder.h"

namespace pith::model {
namespace {

constexpr int kTrialMasks = 24;
constexpr double kLeastRankCorrelation = 0.9;

// Seeded, and of evenly spaced sizes. The first keeps every unit.
schedule::BuiltBatch BuildTrialMasks(const schedule::Sequence& sample, schedule::Prefix& prefix) {
  Random random(0);
  std::vector<int> units(sample.units());
  std::iota(units.begin(), units.end(), 0);
  const schedule::RowLengths length_of(sample);
  std::vector<explain::Mask> masks(kTrialMasks, explain::Mask::All(sample.units()));
  std::vector<int> lengths;
  for (int index = 0; index < kTrialMasks; ++index) {
    const int removed = sample.units() * index / kTrialMasks;
    random.ShuffleFront(std::span(units), removed);
    for (const int unit : std::span(units).first(removed)) masks[index].Flip(unit);
    lengths.push_back(length_of(masks[index]) - sample.KeptPrefix(masks[index], prefix.tokens));
  }
  const schedule::Slice slice{&sample, masks, lengths, &prefix};
  return schedule::BuildBatch({&slice, 1});
}

absl::Status FillPrefix(const schedule::Backend& backend, const schedule::Sequence& sample,
                        schedule::Prefix& prefix) {
  if (prefix.tokens == 0) return absl::OkStatus();
  const schedule::Sequence start = sample.Start(prefix.tokens);
  const explain::Mask no_units;
  const schedule::Slice slice{&start, {&no_units, 1}, {&prefix.tokens, 1}, &prefix, /*fills=*/true};
  return backend.Forward(schedule::BuildBatch({&slice, 1}).batch).status();
}

// Each row's rank by log-odds, less the mean rank. Ties share theirs.
std::vector<double> CentredRanks(const explain::Logits& logits, explain::Head head, int label) {
  std::vector<double> scores(logits.rows());
  for (int row = 0; row < logits.rows(); ++row) {
    scores[row] = explain::LogOdds(head, logits.row(row), label);
  }
  std::vector<double> ranks(scores.size());
  for (std::size_t row = 0; row < scores.size(); ++row) {
    for (const double other : scores) {
      ranks[row] += 0.5 * ((other < scores[row]) - (other > scores[row]));
    }
  }
  return ranks;
}

}  // namespace

absl::StatusOr<double> TryDraft(const LoadedBackend& loaded, explain::Head head,
                                const schedule::Sequence& sample) {
  // As in a search, a decoder's draft reads a prefix that the exact model computed.
  schedule::Prefix prefix{.tokens = sample.LongestPrefix()};
  PITH_RETURN_IF_ERROR(FillPrefix(*loaded.backend, sample, prefix));
  const schedule::BuiltBatch trial = BuildTrialMasks(sample, prefix);
  PITH_ASSIGN_OR_RETURN(const explain::Logits exact, loaded.backend->Forward(trial.batch));
  PITH_ASSIGN_OR_RETURN(const explain::Logits draft, loaded.draft->Forward(trial.batch));
  if (!std::ranges::all_of(draft.values, [](float logit) { return std::isfinite(logit); })) {
    return absl::FailedPreconditionError("Its output is not finite.");
  }
  const int label = explain::PredictedLabel(exact.row(trial.rows.front()));
  const std::vector<double> a = CentredRanks(exact, head, label);
  const std::vector<double> b = CentredRanks(draft, head, label);
  const auto dot = [](const auto& x, const auto& y) {
    return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
  };
  // Equal ranks agree even if they are all ties.
  const double correlation =
      a == b ? 1 : dot(a, b) / std::max(std::sqrt(dot(a, a) * dot(b, b)), 1.0);
  if (correlation >= kLeastRankCorrelation) return correlation;
  return absl::FailedPreconditionError(absl::StrFormat(
      "On %d trial masks its rank correlation with float32 is %.2f, and a search needs %.2f.",
      kTrialMasks, correlation, kLeastRankCorrelation));
}

}  // namespace pith::model
