#include "server/explain/methods.h"

#include <algorithm>
#include <array>

#include "core/base/error.h"
#include "core/explain/methods/anchors.h"
#include "core/explain/methods/exhaustive_search.h"
#include "core/explain/methods/gradient_search.h"
#include "core/explain/methods/guided/guided_search.h"
#include "core/explain/methods/guided/smallest_set.h"
#include "core/explain/methods/integrated_gradients.h"
#include "core/explain/methods/lime.h"
#include "core/explain/methods/ordered_search.h"
#include "core/explain/methods/parallel_local_search.h"
#include "core/explain/methods/random_search.h"
#include "core/explain/methods/taylor_search.h"
#include "core/explain/methods/vanilla_gradient.h"
#include "server/request/request_fields.h"
#include "server/rpc/limits.h"

namespace pith::server {
namespace {

using MadeMethod = absl::StatusOr<std::unique_ptr<explain::Method>>;

absl::Status CheckOptionsBelong(const v1::ExplainRequest& request, v1::Method method) {
  const auto check = [&](bool given, v1::Method owner, std::string_view field) {
    return !given || method == owner ? absl::OkStatus()
                                     : ConflictingFields(field, v1::Method_Name(method));
  };
  PITH_RETURN_IF_ERROR(check(request.has_parallel_local_search(), v1::METHOD_PARALLEL_LOCAL_SEARCH,
                             "parallel_local_search"));
  PITH_RETURN_IF_ERROR(check(request.has_integrated_gradients(), v1::METHOD_INTEGRATED_GRADIENTS,
                             "integrated_gradients"));
  PITH_RETURN_IF_ERROR(check(request.has_anchors(), v1::METHOD_ANCHORS, "anchors"));
  constexpr std::array kCanStall = {v1::METHOD_PARALLEL_LOCAL_SEARCH, v1::METHOD_GUIDED_SEARCH,
                                    v1::METHOD_RANDOM_SEARCH, v1::METHOD_ORDERED_SEARCH,
                                    v1::METHOD_TAYLOR_SEARCH};
  if (request.has_early_stopping() && std::ranges::count(kCanStall, method) == 0) {
    return ConflictingFields("early_stopping", v1::Method_Name(method));
  }
  return absl::OkStatus();
}

absl::Status MethodNeeds(v1::Method method, std::string_view need) {
  return InvalidArgument("METHOD_NOT_APPLICABLE", Cat(v1::Method_Name(method), " needs ", need),
                         {{"method", v1::Method_Name(method)}});
}

MadeMethod ReadLocalSearch(const v1::ParallelLocalSearchOptions& options,
                           const explain::Problem& problem, v1::Settings& settings) {
  const int climbs = options.has_climbs() ? options.climbs() : explain::kDefaultClimbs;
  PITH_RETURN_IF_ERROR(CheckRange("parallel_local_search.climbs", climbs, 1, kMaxClimbs));
  settings.mutable_parallel_local_search()->set_climbs(climbs);
  return explain::MakeParallelLocalSearch(problem, climbs);
}

MadeMethod ReadIntegratedGradients(const v1::IntegratedGradientsOptions& options,
                                   const explain::Problem& problem,
                                   const model::Classifier& classifier, v1::Settings& settings) {
  const int vocabulary = classifier.config.vocabulary;
  if (classifier.tokenizer->mask_id().value_or(vocabulary) >= vocabulary) {
    return MethodNeeds(settings.method(),
                       "a mask token for its baseline, and the model has none. Choose another "
                       "method.");
  }
  constexpr int kMaxSteps = explain::kMaxBudget / explain::kCostPerProbe;
  const int steps = options.has_steps() ? options.steps() : explain::MostSteps(problem);
  PITH_RETURN_IF_ERROR(CheckRange("integrated_gradients.steps", steps, 1, kMaxSteps));
  settings.mutable_integrated_gradients()->set_steps(steps);
  return explain::MakeIntegratedGradients(problem, steps);
}

MadeMethod ReadAnchors(const v1::AnchorsOptions& options, const explain::Problem& problem,
                       v1::Settings& settings) {
  if (problem.head == explain::Head::kRegression && !settings.has_threshold()) {
    return MethodNeeds(
        settings.method(),
        "a decision to hold fixed, and a regression head makes none. Set threshold.");
  }
  const double precision =
      options.has_min_precision() ? options.min_precision() : explain::kDefaultMinPrecision;
  PITH_RETURN_IF_ERROR(CheckRange("anchors.min_precision", precision, 0.5, 1));
  settings.mutable_anchors()->set_min_precision(precision);
  return explain::MakeAnchors(problem, precision);
}

MadeMethod ReadSmallest(const v1::ExplainRequest& request, const explain::Problem& problem,
                        v1::Settings& settings) {
  constexpr double kDefaultTolerance = 0.05;
  if (settings.method() != v1::METHOD_GUIDED_SEARCH) {
    return MethodNeeds(settings.method(),
                       "levels, and GOAL_SMALLEST has none. Leave method unset, or choose "
                       "METHOD_GUIDED_SEARCH.");
  }
  const auto asks = [&](explain::Metric metric) {
    return std::ranges::count(problem.metrics, metric) > 0;
  };
  explain::Job job{.tolerance = request.has_tolerance() ? request.tolerance() : kDefaultTolerance};
  PITH_RETURN_IF_ERROR(CheckRange("tolerance", job.tolerance, 0, kMaxDifference));
  if (asks(explain::Metric::kSufficiency)) {
    settings.set_tolerance(job.tolerance);
  } else if (request.has_tolerance()) {
    return ConflictingFields("tolerance", "METRIC_COMPREHENSIVENESS alone");
  }
  if (settings.has_threshold()) {
    job.threshold = settings.threshold();
    job.either_way = !request.has_threshold();
  } else if (problem.head == explain::Head::kRegression &&
             asks(explain::Metric::kComprehensiveness)) {
    return MethodNeeds(
        settings.method(),
        "a decision to change under GOAL_SMALLEST, and a regression head makes none. "
        "Set threshold.");
  }
  return explain::MakeSmallestSetSearch(problem, job);
}

}  // namespace

MadeMethod MakeMethod(const v1::ExplainRequest& request, const explain::Problem& problem,
                      const model::Classifier& classifier, v1::Settings& settings) {
  PITH_RETURN_IF_ERROR(CheckEnum("method", request.method()));
  const bool smallest = settings.goal() == v1::GOAL_SMALLEST;
  const v1::Method usual = smallest ? v1::METHOD_GUIDED_SEARCH : v1::METHOD_PARALLEL_LOCAL_SEARCH;
  const v1::Method method = request.method() == v1::METHOD_UNSPECIFIED ? usual : request.method();
  settings.set_method(method);
  PITH_RETURN_IF_ERROR(CheckOptionsBelong(request, method));
  if (smallest) return ReadSmallest(request, problem, settings);
  if (request.has_tolerance()) return ConflictingFields("tolerance", "GOAL_LEVELS");
  if ((method == v1::METHOD_GRADIENT_SEARCH || method == v1::METHOD_TAYLOR_SEARCH) &&
      settings.replace() != v1::REPLACE_ATTENTION_MASK) {
    return MethodNeeds(
        method,
        Cat("the gradient of an attention mask, but the Replace function is ",
            v1::Replace_Name(settings.replace()), ". Set replace to REPLACE_ATTENTION_MASK."));
  }
  switch (method) {
    case v1::METHOD_LIME:
      return explain::MakeLime(problem);
    case v1::METHOD_VANILLA_GRADIENT:
      return explain::MakeVanillaGradient(problem);
    case v1::METHOD_INTEGRATED_GRADIENTS:
      return ReadIntegratedGradients(request.integrated_gradients(), problem, classifier, settings);
    case v1::METHOD_ANCHORS:
      return ReadAnchors(request.anchors(), problem, settings);
    case v1::METHOD_RANDOM_SEARCH:
      return explain::MakeRandomSearch(problem);
    case v1::METHOD_EXHAUSTIVE_SEARCH:
      return explain::MakeExhaustiveSearch(problem);
    case v1::METHOD_GRADIENT_SEARCH:
      return explain::MakeGradientSearch(problem);
    case v1::METHOD_TAYLOR_SEARCH:
      return explain::MakeTaylorSearch(problem);
    case v1::METHOD_ORDERED_SEARCH:
      return explain::MakeOrderedSearch(problem);
    case v1::METHOD_GUIDED_SEARCH:
      return explain::MakeGuidedSearch(problem);
    default:
      return ReadLocalSearch(request.parallel_local_search(), problem, settings);
  }
}

}  // namespace pith::server
