#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

#include "core/base/error.h"
#include "core/explain/level.h"
#include "core/explain/parallel_local_search.h"
#include "core/explain/search.h"
#include "server/enums.h"
#include "server/explain/handlers.h"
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

// Makes the method that `request` asks for, and notes it and its options in `settings`.
absl::StatusOr<std::unique_ptr<explain::Method>> MakeMethod(const v1::ExplainRequest& request,
                                                            const explain::Problem& problem,
                                                            v1::Settings& settings) {
  PITH_RETURN_IF_ERROR(CheckEnum("method", request.method()));
  const v1::ParallelLocalSearchOptions& options = request.parallel_local_search();
  const int climbs = options.has_climbs() ? options.climbs() : explain::kDefaultClimbs;
  PITH_RETURN_IF_ERROR(CheckRange("parallel_local_search.climbs", climbs, 1, kMaxClimbs));
  settings.set_method(v1::METHOD_PARALLEL_LOCAL_SEARCH);
  settings.mutable_parallel_local_search()->set_climbs(climbs);
  return explain::MakeParallelLocalSearch(problem, climbs);
}

// How a whole request ended: by what stopped the cell that was least finished.
Metrics::SearchEnd EndOf(const absl::StatusOr<SearchResult>& result) {
  using End = Metrics::SearchEnd;
  if (!result.ok()) return absl::IsCancelled(result.status()) ? End::kCancelled : End::kFailed;
  const auto any = [&](StopReason reason) {
    return std::ranges::count(result->cells, reason, &explain::Cell::stop_reason) > 0;
  };
  if (any(StopReason::kDeadline)) return End::kDeadline;
  return any(StopReason::kBudget) ? End::kBudget : End::kExhausted;
}

// What it takes to turn a search's state into a reply.
struct Explaining {
  PreparedInput input;
  std::vector<Level> levels;
  v1::Settings settings;
  std::shared_ptr<schedule::Session> session;

  v1::ExplainResponse Respond(const SearchResult& result) const {
    const explain::Head head = input.model->classifier.head;
    const double whole = explain::LogOdds(head, result.logits, result.target);
    v1::ExplainResponse response;
    *response.mutable_prediction() = MakePrediction(*input.model, result.logits, settings);
    *response.mutable_target() = response.prediction().classes(result.target);

    std::int64_t evaluations = 0;
    for (const explain::Cell& cell : result.cells) {
      const explain::Drop drop = explain::DropBetween(head, whole, cell.log_odds);
      v1::Explanation& explanation = *response.add_explanations();
      explanation.set_metric(ToProto(cell.metric));
      explanation.set_fraction(levels[cell.level].Fraction(input.unit_count()));
      explanation.set_count(cell.set.Count());
      explanation.set_score(drop.probability);
      explanation.set_weight_of_evidence(drop.weight_of_evidence);
      explanation.set_masked_probability(explain::Probability(head, cell.log_odds));
      for (const int unit : cell.set.Ones()) {
        *explanation.add_spans() = input.text.ToSpan(input.units[unit].range);
        explanation.add_unit_indexes(unit);
      }
      explanation.set_optimal(cell.stop_reason == StopReason::kExhausted);
      explanation.set_stop_reason(ToProto(cell.stop_reason));
      explanation.set_evaluations(cell.evaluations);
      evaluations += cell.evaluations;
    }
    *response.mutable_usage() = MakeUsage(input, session->usage(), evaluations);
    DescribeRun(input, settings, response);
    AddWarnings(input, settings.replace(), *response.mutable_warnings());
    return response;
  }
};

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
                           .seed = request.seed()};
  PITH_RETURN_IF_ERROR(CheckRange("budget_per_metric", problem.budget_per_metric, 1, kMaxBudget));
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
  if (request.has_time_limit()) *settings.mutable_time_limit() = request.time_limit();
  return problem;
}

absl::Status StartSearch(const Engine& engine, const v1::ExplainRequest& request, Call& call,
                         bool streaming) {
  PITH_ASSIGN_OR_RETURN(const ModelHandle model,
                        engine.registry.Find(request.model(), request.model_version()));
  PITH_ASSIGN_OR_RETURN(std::vector<Level> levels, ReadLevels(request));
  PITH_ASSIGN_OR_RETURN(const v1::Replace replace,
                        ReadReplace(request.replace(), model->default_replace()));
  PITH_ASSIGN_OR_RETURN(const auto threshold, ReadThreshold(*model, request));
  PITH_ASSIGN_OR_RETURN(PreparedInput input, PrepareInput(model, request.input(), request.unit()));
  PITH_RETURN_IF_ERROR(CheckMaskable(input));

  explain::SearchOptions options{.units = input.unit_count(), .head = model->classifier.head};
  PITH_ASSIGN_OR_RETURN(options.target, ReadTarget(*model, request));
  PITH_ASSIGN_OR_RETURN(options.deadline, ReadDeadline(request, call.arrival()));
  v1::Settings settings = MakeSettings(*model, threshold, request.reproducible());
  AddMasking(input, replace, settings);
  PITH_ASSIGN_OR_RETURN(const auto problem, ReadProblem(request, levels, options.units, settings));
  PITH_RETURN_IF_ERROR(CheckReplySize(input, std::ssize(levels) * std::ssize(problem.metrics), 1));
  PITH_ASSIGN_OR_RETURN(auto method, MakeMethod(request, problem, settings));
  PITH_ASSIGN_OR_RETURN(auto session, OpenSession(engine.scheduler, input, settings, call));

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
