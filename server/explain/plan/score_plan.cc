#include "server/explain/plan/score_plan.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "core/base/error.h"
#include "core/explain/level.h"
#include "core/explain/mask_table.h"
#include "core/explain/memory.h"
#include "core/explain/methods/common/salience.h"
#include "server/request/request_fields.h"
#include "server/rpc/limits.h"

namespace pith::server {
namespace {

using explain::Level;
using explain::Mask;
using explain::Metric;

absl::Status InvalidCandidate(std::string_view field, std::string_view problem) {
  return InvalidArgument("INVALID_EXPLANATION", Cat(field, " ", problem), {{"field", field}});
}

absl::StatusOr<Mask> SetFromSpans(const v1::Candidate& candidate, const PreparedInput& input,
                                  const std::string& field) {
  PITH_RETURN_IF_ERROR(CheckCount(field + ".spans", candidate.spans_size(), kMaxSpans));
  // By unit: the end of the longest run of units that starts there. Spans may overlap freely.
  std::vector<int> ends(input.unit_count());
  for (int i = 0; i < candidate.spans_size(); ++i) {
    const std::string span_field = Cat(field, ".spans[", i, "]");
    PITH_ASSIGN_OR_RETURN(const text::Range range,
                          input.text.ToRange(candidate.spans(i), span_field));
    const auto first = std::ranges::partition_point(input.units, [&](const text::Unit& unit) {
      return std::tie(unit.range.segment, unit.range.end) <= std::tie(range.segment, range.begin);
    });
    const auto end = std::partition_point(first, input.units.end(), [&](const text::Unit& unit) {
      return unit.range.segment == range.segment && unit.range.begin < range.end;
    });
    if (end == first) {
      return InvalidCandidate(span_field,
                              "touches no maskable unit: that text is blank, protected, cut off or "
                              "outside the window. Leave the span out; Tokenize lists the units.");
    }
    int& longest = ends[first - input.units.begin()];
    longest = std::max(longest, static_cast<int>(end - input.units.begin()));
  }
  Mask set = Mask::None(input.unit_count());
  for (int unit = 0, reach = 0; unit < set.size(); ++unit) {
    reach = std::max(reach, ends[unit]);
    if (unit < reach) set.Set(unit);
  }
  return set;
}

absl::StatusOr<Mask> SetFromImportances(const v1::Candidate& candidate, int units,
                                        const std::string& field) {
  const std::span<const double> importances(candidate.importances().data(),
                                            candidate.importances_size());
  if (std::ssize(importances) != units) {
    return InvalidCandidate(
        field, Cat("has ", importances.size(), " importances but the input has ", units,
                   " maskable units. Give one for each unit that "
                   "Tokenize lists."));
  }
  if (!std::ranges::all_of(importances, [](double value) { return std::isfinite(value); })) {
    return InvalidCandidate(field,
                            "has an importance that is NaN or infinite. Give finite numbers.");
  }
  const absl::StatusOr<Level> level = candidate.has_count()
                                          ? Level::FromCount(candidate.count())
                                          : Level::FromFraction(candidate.fraction());
  if (!level.ok()) return WithContext(level.status(), field);
  return explain::MostImportant(importances, level->Size(units));
}

absl::StatusOr<Mask> ReadCandidate(const v1::Candidate& candidate, const PreparedInput& input,
                                   const std::string& field) {
  const bool has_size = candidate.size_case() != v1::Candidate::SIZE_NOT_SET;
  if (candidate.importances().empty() && !has_size) return SetFromSpans(candidate, input, field);
  if (!has_size || !candidate.spans().empty()) {
    return InvalidCandidate(
        field, "must have either spans alone, or importances with a fraction or a count.");
  }
  return SetFromImportances(candidate, input.unit_count(), field);
}

absl::StatusOr<std::vector<Mask>> ReadSets(const v1::ScoreRequest& request,
                                           const PreparedInput& input,
                                           const std::stop_token& stop) {
  if (request.explanations().empty()) {
    return InvalidCandidate("explanations", "is empty. Give at least one explanation to score.");
  }
  PITH_RETURN_IF_ERROR(CheckCount("explanations", request.explanations_size(), kMaxCandidates));
  std::vector<Mask> sets;
  for (int i = 0; i < request.explanations_size(); ++i) {
    if (stop.stop_requested()) return CallCancelled();
    PITH_ASSIGN_OR_RETURN(sets.emplace_back(), ReadCandidate(request.explanations(i), input,
                                                             Cat("explanations[", i, "]")));
  }
  return sets;
}

}  // namespace

absl::StatusOr<ScorePlan> PlanScore(const v1::ScoreRequest& request, PreparedInput input,
                                    const LanguageModels& language_models,
                                    const std::stop_token& stop) {
  ScorePlan plan{{.input = std::move(input), .reproducible = request.reproducible()}};
  PITH_RETURN_IF_ERROR(CheckMaskable(plan.input));
  PITH_ASSIGN_OR_RETURN(plan.threshold, ReadThreshold(plan.input, request));
  PITH_ASSIGN_OR_RETURN(plan.target, ReadTarget(plan.input, request));
  PITH_ASSIGN_OR_RETURN(plan.metrics, ReadMetrics(request.metrics(), {Metric::kSufficiency,
                                                                      Metric::kComprehensiveness}));
  PITH_ASSIGN_OR_RETURN(plan.sets, ReadSets(request, plan.input, stop));
  PITH_ASSIGN_OR_RETURN(
      plan.host_bytes,
      ReplyMemory(plan.input, 1, std::ssize(plan.sets) * std::ssize(plan.metrics)));
  PITH_ASSIGN_OR_RETURN(plan.masking,
                        ReadMasking(MaskingFields(request), plan.input, language_models));
  PITH_ASSIGN_OR_RETURN(plan.sequence, SequenceOf(plan));
  const schedule::RowLengths lengths(plan.sequence);
  explain::MaskTable distinct(plan.input.unit_count());
  const int shared = plan.shared_tokens();
  plan.expected_tokens = shared + plan.tokens_per_mask();
  for (const Mask& set : plan.sets) {
    constexpr int kBytesPerMember = 12;  // In the reply's unit_indexes.
    plan.host_bytes += kBytesPerMember * set.Count();
    for (const Metric metric : plan.metrics) {
      const Mask& mask = plan.masks.emplace_back(explain::MaskFor(metric, set));
      if (distinct.Add(mask).is_new) {
        plan.expected_tokens += std::int64_t{plan.input.rows_per_mask()} * (lengths(mask) - shared);
      }
      plan.max_evaluations += plan.masking.cost_per_mask();
      plan.max_language_model_passes += LanguageModelPasses(plan.masking, plan.input, mask);
    }
  }
  plan.host_bytes +=
      2 * explain::RoundBytes(plan.input.unit_count(), plan.labels(), std::ssize(plan.masks));
  return plan;
}

}  // namespace pith::server
