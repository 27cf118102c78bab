// Score and Predict: the calls that run one round of masks. Predict's round is the whole input
// alone.
#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "core/base/error.h"
#include "core/explain/level.h"
#include "core/explain/methods/common/salience.h"
#include "core/explain/scoring.h"
#include "server/explain/handlers.h"
#include "server/explain/masking.h"
#include "server/explain/replies.h"
#include "server/explain/window_choice.h"
#include "server/request/enums.h"
#include "server/request/request_fields.h"
#include "server/rpc/limits.h"

namespace pith::server {
namespace {

using explain::Level;
using explain::Logits;
using explain::Mask;
using explain::Metric;

absl::Status InvalidCandidate(std::string_view field, std::string_view problem) {
  return InvalidArgument("INVALID_EXPLANATION", Cat(field, " ", problem), {{"field", field}});
}

absl::StatusOr<Mask> SetFromSpans(const v1::Candidate& candidate, const PreparedInput& input,
                                  const std::string& field) {
  PITH_RETURN_IF_ERROR(CheckCount(field + ".spans", candidate.spans_size(), kMaxSpans));
  Mask set = Mask::None(input.unit_count());
  for (int i = 0; i < candidate.spans_size(); ++i) {
    const std::string span_field = Cat(field, ".spans[", i, "]");
    PITH_ASSIGN_OR_RETURN(const text::Range range,
                          input.text.ToRange(candidate.spans(i), span_field));
    const auto first = std::ranges::partition_point(input.units, [&](const text::Unit& unit) {
      return std::tie(unit.range.segment, unit.range.end) <= std::tie(range.segment, range.begin);
    });
    auto unit = first;
    for (; unit != input.units.end() && unit->range.segment == range.segment &&
           unit->range.begin < range.end;
         ++unit) {
      set.Set(static_cast<int>(unit - input.units.begin()));
    }
    if (unit == first) {
      return InvalidCandidate(span_field,
                              "touches no maskable unit: that text is blank, protected, cut off or "
                              "outside the window. Leave the span out; Tokenize lists the units.");
    }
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
                                           const PreparedInput& input) {
  if (request.explanations().empty()) {
    return InvalidCandidate("explanations", "is empty. Give at least one explanation to score.");
  }
  PITH_RETURN_IF_ERROR(CheckCount("explanations", request.explanations_size(), kMaxCandidates));
  std::vector<Mask> sets;
  for (int i = 0; i < request.explanations_size(); ++i) {
    PITH_ASSIGN_OR_RETURN(sets.emplace_back(), ReadCandidate(request.explanations(i), input,
                                                             Cat("explanations[", i, "]")));
  }
  return sets;
}

// What it takes to turn the logits of Score's masks into a reply.
struct Scoring {
  PreparedInput input;
  v1::Settings settings;
  Masking masking;
  std::optional<int> target;
  std::vector<Metric> metrics;
  std::vector<Mask> sets;

  // Each set's masks, one per metric.
  std::vector<Mask> Masks() const {
    std::vector<Mask> masks;
    for (const Mask& set : sets) {
      for (const Metric metric : metrics) masks.push_back(explain::MaskFor(metric, set));
    }
    return masks;
  }

  v1::ScoreResponse Respond(const Logits& logits, const schedule::Usage& usage) const {
    const explain::Head head = input.model->classifier.head;
    const int label = target.value_or(explain::PredictedLabel(logits.row(0)));
    const double whole = explain::LogOdds(head, logits.row(0), label);
    v1::ScoreResponse response;
    *response.mutable_prediction() = MakePrediction(*input.model, logits.row(0), settings);
    *response.mutable_target() = response.prediction().classes(label);

    int row = 1;
    for (const Mask& set : sets) {
      v1::ExplanationScore& score = *response.add_scores();
      for (const int unit : set.Ones()) score.add_unit_indexes(unit);
      for (const Metric metric : metrics) {
        const std::span<const float> masked = logits.row(row++);
        const explain::Drop drop =
            explain::DropBetween(head, whole, explain::LogOdds(head, masked, label));
        if (metric == Metric::kSufficiency) {
          score.set_sufficiency(drop.probability);
          score.set_sufficiency_weight_of_evidence(drop.weight_of_evidence);
          *score.mutable_kept() = MakePrediction(*input.model, masked, settings);
        } else {
          score.set_comprehensiveness(drop.probability);
          score.set_comprehensiveness_weight_of_evidence(drop.weight_of_evidence);
          *score.mutable_removed() = MakePrediction(*input.model, masked, settings);
        }
      }
    }
    AddUnits(input, *response.mutable_units());
    *response.mutable_usage() =
        MakeUsage(input, usage, std::int64_t{logits.rows() - 1} * masking.cost_per_mask());
    DescribeRun(input, settings, response);
    AddWarnings(input, settings.replace(), *response.mutable_warnings());
    return response;
  }
};

struct Predicting {
  PreparedInput input;
  v1::Settings settings;
  Masking masking;

  static std::vector<Mask> Masks() { return {}; }

  v1::PredictResponse Respond(const Logits& logits, const schedule::Usage& usage) const {
    v1::PredictResponse response;
    *response.mutable_prediction() = MakePrediction(*input.model, logits.row(0), settings);
    *response.mutable_usage() = MakeUsage(input, usage, 0);
    DescribeRun(input, settings, response);
    return response;
  }
};

// Runs the masks of `job`, a Scoring or a Predicting, and replies.
template <typename Job>
absl::Status RunRound(const Engine& engine, std::string_view method, Job job, Call& call) {
  const int units = job.input.unit_count();
  const std::vector<Mask> masks = job.Masks();
  Demand demand{.evaluations = std::ssize(masks) * job.masking.cost_per_mask()};
  if (job.masking.marginalize) {
    for (const Mask& mask : masks) demand.removed_tokens += RemovedTokens(job.input, mask);
  }
  PITH_ASSIGN_OR_RETURN(const auto session, OpenSession(engine, job.input, job.masking, demand,
                                                        job.settings.reproducible(), call));
  explain::ScoreMasks(*session, units, masks,
                      [job = std::move(job), session, method, &call,
                       &metrics = engine.metrics](const absl::StatusOr<Logits>& logits) {
                        const schedule::Usage usage = WithWindows(job.input, session->usage());
                        metrics.RecordWork(method, usage);
                        if (!logits.ok()) return call.Fail(logits.status());
                        auto response = job.Respond(*logits, usage);
                        response.set_request_id(call.request_id());
                        call.Reply(response);
                      });
  return absl::OkStatus();
}

absl::Status StartScoring(const Engine& engine, const v1::ScoreRequest& request,
                          PreparedInput input, Call& call) {
  const ModelHandle model = input.model;
  PITH_RETURN_IF_ERROR(CheckMaskable(input));
  PITH_ASSIGN_OR_RETURN(const auto threshold, ReadThreshold(*model, request));
  Scoring job{.input = std::move(input),
              .settings = MakeSettings(*model, threshold, request.reproducible())};
  PITH_ASSIGN_OR_RETURN(job.target, ReadTarget(*model, request));
  PITH_ASSIGN_OR_RETURN(job.metrics, ReadMetrics(request.metrics(), {Metric::kSufficiency,
                                                                     Metric::kComprehensiveness}));
  PITH_ASSIGN_OR_RETURN(job.sets, ReadSets(request, job.input));
  PITH_RETURN_IF_ERROR(
      CheckReplySize(job.input, 1, std::ssize(job.sets) * std::ssize(job.metrics)));
  PITH_ASSIGN_OR_RETURN(job.masking,
                        ReadMasking(engine, MaskingFields(request), job.input, job.settings));
  for (const Metric metric : job.metrics) job.settings.add_metrics(ToProto(metric));
  return RunRound(engine, "Score", std::move(job), call);
}

absl::Status StartPredicting(const Engine& engine, const v1::PredictRequest& request,
                             PreparedInput input, Call& call) {
  PITH_ASSIGN_OR_RETURN(const auto threshold, ReadThreshold(*input.model, request));
  v1::Settings settings = MakeSettings(*input.model, threshold, request.reproducible());
  return RunRound(engine, "Predict", Predicting{std::move(input), std::move(settings)}, call);
}

}  // namespace

absl::Status HandleScore(const Engine& engine, const v1::ScoreRequest& request, Call& call) {
  PITH_ASSIGN_OR_RETURN(const ModelHandle model,
                        engine.registry.Find(request.model(), request.model_version()));
  WindowChoice choice{.reproducible = request.reproducible()};
  PITH_ASSIGN_OR_RETURN(choice.target, ReadTarget(*model, request));
  PITH_ASSIGN_OR_RETURN(PreparedInput input, PrepareInput(model, request.input(), request.unit()));
  return WithInput(engine, request, std::move(input), choice, call, StartScoring);
}

absl::Status HandlePredict(const Engine& engine, const v1::PredictRequest& request, Call& call) {
  PITH_ASSIGN_OR_RETURN(const ModelHandle model,
                        engine.registry.Find(request.model(), request.model_version()));
  PITH_ASSIGN_OR_RETURN(PreparedInput input, PrepareInput(model, request.input(), v1::UNIT_WORD));
  return WithInput(engine, request, std::move(input),
                   {.needs_units = false, .reproducible = request.reproducible()}, call,
                   StartPredicting);
}

}  // namespace pith::server
