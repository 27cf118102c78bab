#include "server/explain/plan/why_plan.h"

#include <algorithm>
#include <utility>

#include "core/base/error.h"
#include "core/explain/problem.h"
#include "server/request/request_fields.h"
#include "server/rpc/limits.h"

namespace pith::server {
namespace {

constexpr int kDefaultWhyMasks = 400;

absl::StatusOr<int> ReadWhyBudget(const v1::WhyRequest& request, int cost_per_mask) {
  const int budget = request.has_budget() ? request.budget() : kDefaultWhyMasks * cost_per_mask;
  PITH_RETURN_IF_ERROR(CheckRange("budget", budget, 1, explain::kMaxBudget));
  const int minimum = explain::LeastWhyBudget(cost_per_mask);
  if (budget >= minimum) return budget;
  return InvalidArgument("BUDGET_TOO_SMALL",
                         Cat("budget is ", budget, " but Why needs a gradient and a few masks ",
                             "scored. Raise it to at least ", minimum, ", or leave it unset."),
                         {{"budget", budget}, {"minimum", minimum}});
}

// The sentence of each unit.
std::vector<int> SentencesOf(const PreparedInput& input) {
  const std::vector<text::Unit> sentences =
      text::SplitIntoUnits(input.text.segment(0), input.text.segment(1), input.encoding,
                           text::Granularity::kSentence, {});
  std::vector<int> numbers;
  int sentence = 0;
  for (const text::Unit& unit : input.units) {
    const auto is_before = [&](const text::Range& range) {
      return std::pair(range.segment, range.end) <= std::pair(unit.range.segment, unit.range.begin);
    };
    while (sentence + 1 < std::ssize(sentences) && is_before(sentences[sentence].range)) {
      ++sentence;
    }
    numbers.push_back(sentence);
  }
  return numbers;
}

}  // namespace

absl::StatusOr<WhyPlan> PlanWhy(const v1::WhyRequest& request, PreparedInput input,
                                const LanguageModels& language_models,
                                explain::Clock::time_point arrival) {
  WhyPlan plan{{.input = std::move(input), .reproducible = request.reproducible()}};
  PITH_ASSIGN_OR_RETURN(plan.threshold, ReadThreshold(plan.input, request));
  PITH_RETURN_IF_ERROR(CheckMaskable(plan.input));
  PITH_ASSIGN_OR_RETURN(plan.target, ReadTarget(plan.input, request));
  PITH_ASSIGN_OR_RETURN(plan.time_limit, ReadTimeLimit(request, arrival));
  PITH_ASSIGN_OR_RETURN(plan.masking,
                        ReadMasking(MaskingFields(request), plan.input, language_models));
  PITH_ASSIGN_OR_RETURN(const double tolerance, ReadTolerance(request));
  const int cost_per_mask = plan.masking.cost_per_mask();
  PITH_ASSIGN_OR_RETURN(const int budget, ReadWhyBudget(request, cost_per_mask));
  PITH_ASSIGN_OR_RETURN(plan.host_bytes,
                        ReplyMemory(plan.input, /*span_lists=*/4, /*predictions=*/5));
  PITH_ASSIGN_OR_RETURN(plan.sequence, SequenceOf(plan));

  plan.draft = (!request.has_draft() || request.draft()) && CanDraft(plan);
  plan.problem = {.units = plan.input.unit_count(),
                  .sentences = SentencesOf(plan.input),
                  .question = {plan.head(), plan.target, plan.threshold, tolerance},
                  .fixed_share = FixedShare(plan),
                  .budget = budget,
                  .cost_per_mask = cost_per_mask,
                  .draft = plan.draft,
                  .deadline = plan.time_limit.deadline};
  plan.host_bytes += explain::WhyBytes(plan.problem, plan.labels());
  // In passes over the whole input: up to its gradient, or as benchmarked.
  constexpr int kOpeningPasses = 3;
  constexpr int kUsualPasses = 15;
  plan.expected_tokens =
      plan.shared_tokens() +
      plan.tokens_per_mask() *
          (plan.time_limit.given ? kOpeningPasses : std::min(kUsualPasses, budget));
  plan.max_evaluations = budget;
  plan.max_language_model_passes =
      budget / cost_per_mask *
      LanguageModelPasses(plan.masking, plan.input, explain::Mask::None(plan.problem.units));
  return plan;
}

}  // namespace pith::server
