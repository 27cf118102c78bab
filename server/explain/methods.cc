#include "server/explain/methods.h"

#include "core/base/error.h"
#include "core/explain/anchors.h"
#include "core/explain/exhaustive_search.h"
#include "core/explain/gradient_search.h"
#include "core/explain/integrated_gradients.h"
#include "core/explain/lime.h"
#include "core/explain/ordered_search.h"
#include "core/explain/parallel_local_search.h"
#include "core/explain/random_search.h"
#include "core/explain/taylor_search.h"
#include "core/explain/vanilla_gradient.h"
#include "server/limits.h"
#include "server/request_fields.h"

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
  return check(request.has_anchors(), v1::METHOD_ANCHORS, "anchors");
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

}  // namespace

MadeMethod MakeMethod(const v1::ExplainRequest& request, const explain::Problem& problem,
                      const model::Classifier& classifier, v1::Settings& settings) {
  PITH_RETURN_IF_ERROR(CheckEnum("method", request.method()));
  const v1::Method method = request.method() == v1::METHOD_UNSPECIFIED
                                ? v1::METHOD_PARALLEL_LOCAL_SEARCH
                                : request.method();
  settings.set_method(method);
  PITH_RETURN_IF_ERROR(CheckOptionsBelong(request, method));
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
    default:
      return ReadLocalSearch(request.parallel_local_search(), problem, settings);
  }
}

}  // namespace pith::server
