#include "server/rpc/model_series.h"

#include <algorithm>
#include <array>
#include <chrono>

#include <prometheus/counter.h>
#include <prometheus/histogram.h>

namespace pith::server {

std::vector<double> SecondsBuckets() {
  return {0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 25, 60, 150, 600};
}

void ModelSeries::Add(const Metrics::Search& search) {
  const std::lock_guard lock(mutex_);
  Searches& totals = searches_[std::string(search.model)];
  ++totals.ends[search.end];
  totals.requested += search.requested;
  totals.charged += search.charged;
  totals.spent += search.spent;
  totals.unspent += search.unspent;
}

void ModelSeries::Add(const Metrics::Call& call) {
  const std::vector<double> bounds = SecondsBuckets();
  const double seconds = std::chrono::duration<double>(call.duration).count();
  const std::lock_guard lock(mutex_);
  Calls& totals = calls_[std::string(call.model)][std::string(call.method)];
  ++totals.codes[call.code];
  ++totals.by_bucket[std::ranges::lower_bound(bounds, seconds) - bounds.begin()];
  totals.seconds += seconds;
}

void ModelSeries::Write(const std::map<std::string, std::string>& loaded,
                        prometheus::Registry& registry) {
  const auto is_gone = [&](const auto& entry) { return !loaded.contains(entry.first); };
  const std::lock_guard lock(mutex_);
  std::erase_if(searches_, is_gone);
  std::erase_if(calls_, is_gone);
  WriteSearches(registry);
  WriteCalls(registry);
}

void ModelSeries::WriteSearches(prometheus::Registry& registry) const {
  constexpr std::array kEnds = {"budget",  "deadline",  "exhausted", "complete",
                                "stalled", "cancelled", "failed"};
  const auto family = [&](const char* name, const char* help) -> auto& {
    return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
  };
  auto& searches = family("pith_searches_total", "Searches, by what ended them.");
  auto& requested =
      family("pith_passes_requested_total", "The budgets of the searches that have ended.");
  auto& charged =
      family("pith_passes_charged_total", "Evaluations charged in answers, run or looked up.");
  auto& spent = family("pith_passes_spent_total", "Passes that searches really ran.");
  auto& unspent =
      family("pith_passes_unspent_total", "Budget that searches had left when they answered.");

  for (const auto& [model, totals] : searches_) {
    for (const auto& [end, count] : totals.ends) {
      searches.Add({{"model", model}, {"end", kEnds.at(static_cast<std::size_t>(end))}})
          .Increment(count);
    }
    requested.Add({{"model", model}}).Increment(totals.requested);
    charged.Add({{"model", model}}).Increment(totals.charged);
    spent.Add({{"model", model}}).Increment(totals.spent);
    unspent.Add({{"model", model}}).Increment(totals.unspent);
  }
}

void ModelSeries::WriteCalls(prometheus::Registry& registry) const {
  auto& counts = prometheus::BuildCounter()
                     .Name("pith_model_calls_total")
                     .Help("Calls ended, by model, method and status code.")
                     .Register(registry);
  auto& durations = prometheus::BuildHistogram()
                        .Name("pith_model_call_duration_seconds")
                        .Help("Time from a call's arrival to its end, by model and method.")
                        .Register(registry);
  for (const auto& [model, by_method] : calls_) {
    for (const auto& [method, totals] : by_method) {
      for (const auto& [code, count] : totals.codes) {
        counts.Add({{"model", model}, {"method", method}, {"code", absl::StatusCodeToString(code)}})
            .Increment(count);
      }
      durations.Add({{"model", model}, {"method", method}}, SecondsBuckets())
          .ObserveMultiple(totals.by_bucket, totals.seconds);
    }
  }
}

}  // namespace pith::server
