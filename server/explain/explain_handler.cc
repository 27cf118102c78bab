#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

#include "core/base/error.h"
#include "core/explain/level.h"
#include "core/explain/search.h"
#include "server/enums.h"
#include "server/explain/explain_reply.h"
#include "server/explain/handlers.h"
#include "server/explain/masking.h"
#include "server/explain/methods.h"
#include "server/explain/replies.h"
#include "server/limits.h"
#include "server/request_fields.h"

namespace pith::server {
namespace {

using explain::Clock;
using explain::Level;
using explain::SearchResult;
using explain::StopReason;

constexpr int kDefaultBudget = 1000;
constexpr std::array kDefaultFractions = {0.05, 0.1, 0.2, 0.5};

absl::StatusOr<std::vector<Level>> ReadLevels(const v1::ExplainRequest& request) {
  if (!request.fractions().empty() && !request.counts().empty()) {
    return ConflictingFields("fractions", "counts");
  }
  PITH_RETURN_IF_ERROR(CheckCount("fractions", request.fractions_size(), kMaxLevels));
  PITH_RETURN_IF_ERROR(CheckCount("counts", request.counts_size(), kMaxLevels));
  std::span<const double> fractions(request.fractions().data(), request.fractions_size());
  if (fractions.empty() && request.counts().empty()) fractions = kDefaultFractions;

  std::vector<Level> levels;
  for (const double fraction : fractions) {
    PITH_ASSIGN_OR_RETURN(const Level level, Level::FromFraction(fraction));
    levels.push_back(level);
  }
  for (const int count : request.counts()) {
    PITH_ASSIGN_OR_RETURN(const Level level, Level::FromCount(count));
    levels.push_back(level);
  }
  return levels;
}

absl::StatusOr<Clock::time_point> ReadDeadline(const v1::ExplainRequest& request,
                                               Clock::time_point arrival) {
  if (!request.has_time_limit()) return Clock::time_point::max();
  const double seconds = request.time_limit().seconds() + request.time_limit().nanos() / 1e9;
  if (seconds <= 0) {
    return InvalidArgument(
        "VALUE_OUT_OF_RANGE",
        Cat("time_limit is ", seconds, " s. Set it above zero, or leave it out for no limit."),
        {{"field", "time_limit"}, {"value", seconds}});
  }
  constexpr double kForever = 1e8;  // Three years; far more would overflow the clock.
  const std::chrono::duration<double> limit(std::min(seconds, kForever));
  return arrival + std::chrono::duration_cast<Clock::duration>(limit);
}

// How a whole request ended: by what stopped the cell that was least finished.
Metrics::SearchEnd EndOf(const absl::StatusOr<SearchResult>& result) {
  using End = Metrics::SearchEnd;
  if (!result.ok()) return absl::IsCancelled(result.status()) ? End::kCancelled : End::kFailed;
  const auto any = [&](StopReason reason) {
    return std::ranges::count(result->cells, reason, &explain::Cell::stop_reason) > 0;
  };
  if (any(StopReason::kDeadline)) return End::kDeadline;
  if (any(StopReason::kBudget)) return End::kBudget;
  return any(StopReason::kComplete) ? End::kComplete : End::kExhausted;
}

v1::ExplainStreamResponse ForStream(v1::ExplainResponse response, bool done) {
  v1::ExplainStreamResponse message;
  *message.mutable_response() = std::move(response);
  message.set_done(done);
  return message;
}

// Reads what is to be searched for, and notes it in `settings`.
absl::StatusOr<explain::Problem> ReadProblem(const v1::ExplainRequest& request,
                                             const std::vector<Level>& levels, int units,
                                             v1::Settings& settings) {
  explain::Problem problem{.units = units,
                           .budget_per_metric = request.has_budget_per_metric()
                                                    ? request.budget_per_metric()
                                                    : kDefaultBudget,
                           .seed = request.seed(),
                           .trace = request.trace()};
  PITH_RETURN_IF_ERROR(
      CheckRange("budget_per_metric", problem.budget_per_metric, 1, explain::kMaxBudget));
  PITH_ASSIGN_OR_RETURN(problem.metrics,
                        ReadMetrics(request.metrics(), {explain::Metric::kSufficiency}));
  for (const Level& level : levels) {
    problem.sizes.push_back(level.Size(units));
    if (request.counts().empty()) settings.add_fractions(level.Fraction(units));
  }
  *settings.mutable_counts() = request.counts();
  for (const explain::Metric metric : problem.metrics) settings.add_metrics(ToProto(metric));
  settings.set_budget_per_metric(problem.budget_per_metric);
  settings.set_seed(problem.seed);
  settings.set_trace(problem.trace);
  if (request.has_time_limit()) *settings.mutable_time_limit() = request.time_limit();
  return problem;
}

absl::Status StartSearch(const Engine& engine, const v1::ExplainRequest& request, Call& call,
                         bool streaming) {
  PITH_ASSIGN_OR_RETURN(const ModelHandle model,
                        engine.registry.Find(request.model(), request.model_version()));
  PITH_ASSIGN_OR_RETURN(std::vector<Level> levels, ReadLevels(request));
  PITH_ASSIGN_OR_RETURN(const auto threshold, ReadThreshold(*model, request));
  PITH_ASSIGN_OR_RETURN(PreparedInput input, PrepareInput(model, request.input(), request.unit()));
  PITH_RETURN_IF_ERROR(CheckMaskable(input));

  explain::SearchOptions options{.units = input.unit_count(),
                                 .head = model->classifier.head,
                                 .threshold = threshold,
                                 .trace = request.trace()};
  PITH_ASSIGN_OR_RETURN(options.target, ReadTarget(*model, request));
  PITH_ASSIGN_OR_RETURN(options.deadline, ReadDeadline(request, call.arrival()));
  v1::Settings settings = MakeSettings(*model, threshold, request.reproducible());
  PITH_ASSIGN_OR_RETURN(const Masking masking,
                        ReadMasking(engine, MaskingFields(request), input, settings));
  PITH_ASSIGN_OR_RETURN(auto problem, ReadProblem(request, levels, options.units, settings));
  problem.head = options.head;
  problem.cost_per_mask = masking.cost_per_mask();
  const std::int64_t metric_count = std::ssize(problem.metrics);
  PITH_RETURN_IF_ERROR(CheckReplySize(input, std::ssize(levels) * metric_count + 1, 1));
  PITH_ASSIGN_OR_RETURN(auto method, MakeMethod(request, problem, model->classifier, settings));
  const std::int64_t removed_tokens = metric_count * problem.masks_per_metric() *
                                      RemovedTokens(input, explain::Mask::None(problem.units));
  PITH_ASSIGN_OR_RETURN(auto session, OpenSession(engine, input, masking, removed_tokens,
                                                  request.reproducible(), call));

  const auto job = std::make_shared<const Explaining>(
      Explaining{std::move(input), std::move(levels), std::move(settings), session});
  if (streaming) {
    options.on_progress = [job, &call](const SearchResult& result) {
      if (call.WantsUpdate()) call.Update(ForStream(job->Respond(result), false));
    };
  }
  auto done = [job, streaming, &call,
               &metrics = engine.metrics](absl::StatusOr<SearchResult> result) {
    v1::ExplainResponse response = result.ok() ? job->Respond(*result) : v1::ExplainResponse();
    const schedule::Usage usage = job->session->usage();
    metrics.RecordWork(streaming ? "ExplainStream" : "Explain", usage);
    metrics.RecordSearch({.model = job->input.model->name,
                          .end = EndOf(result),
                          .requested = std::int64_t{job->settings.budget_per_metric()} *
                                       job->settings.metrics_size(),
                          .charged = response.usage().evaluations(),
                          .spent = PassesOf(usage)});
    if (!result.ok()) return call.Fail(result.status());
    streaming ? call.Reply(ForStream(std::move(response), true)) : call.Reply(response);
  };
  explain::RunSearch(std::move(method), std::move(session), std::move(options), std::move(done));
  return absl::OkStatus();
}

}  // namespace

absl::Status HandleExplain(const Engine& engine, const v1::ExplainRequest& request, Call& call) {
  return StartSearch(engine, request, call, /*streaming=*/false);
}

absl::Status HandleExplainStream(const Engine& engine, const v1::ExplainStreamRequest& request,
                                 Call& call) {
  return StartSearch(engine, request.request(), call, /*streaming=*/true);
}

}  // namespace pith::server
