#include "server/rpc/metrics.h"

#include <array>
#include <chrono>
#include <exception>
#include <mutex>
#include <new>
#include <optional>
#include <utility>
#include <vector>

#include <prometheus/counter.h>
#include <prometheus/exposer.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include "core/base/error.h"

namespace pith::server {

// The counters that have a model's name as a label. Thread-safe.
class SearchCounters {
 public:
  void Add(const Metrics::Search& search) {
    const std::lock_guard lock(mutex_);
    Totals& totals = by_model_[std::string(search.model)];
    ++totals.ends[search.end];
    totals.requested += search.requested;
    totals.charged += search.charged;
    totals.spent += search.spent;
    totals.unspent += search.unspent;
  }

  // Forgets the models that are not `loaded`.
  void Write(const std::map<std::string, std::string>& loaded, prometheus::Registry& registry) {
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

    const std::lock_guard lock(mutex_);
    std::erase_if(by_model_, [&](const auto& entry) { return !loaded.contains(entry.first); });
    for (const auto& [model, totals] : by_model_) {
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

 private:
  struct Totals {
    std::map<Metrics::SearchEnd, std::int64_t> ends;
    std::int64_t requested = 0;
    std::int64_t charged = 0;
    std::int64_t spent = 0;
    std::int64_t unspent = 0;
  };

  std::mutex mutex_;
  std::map<std::string, Totals> by_model_;
};

namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Histogram;
using Buckets = Histogram::BucketBoundaries;

// From a GPU's single pass to a long search on a CPU.
Buckets SecondsBuckets() {
  return {0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 25, 60, 150, 600};
}

Buckets PowersOfTwo(int low, int high) {
  Buckets buckets;
  for (int bound = low; bound <= high; bound *= 2) buckets.push_back(bound);
  return buckets;
}

double Seconds(schedule::Clock::duration duration) {
  return std::chrono::duration<double>(duration).count();
}

class StateCollector final : public prometheus::Collectable {
 public:
  StateCollector(std::function<Metrics::Gauges()> read, SearchCounters& searches)
      : read_(std::move(read)), searches_(searches) {}

  // Built afresh each time, so that the series of a model that is gone go too.
  std::vector<prometheus::MetricFamily> Collect() const override try {
    const Metrics::Gauges gauges = read_();
    prometheus::Registry registry;
    searches_.Write(gauges.model_versions, registry);
    const auto family = [&](const char* name, const char* help) -> auto& {
      return prometheus::BuildGauge().Name(name).Help(help).Register(registry);
    };
    family("pith_open_calls", "Calls admitted and not yet ended.").Add({}).Set(gauges.open_calls);
    family("pith_max_calls", "The limit on open calls.").Add({}).Set(gauges.max_calls);
    family("pith_admitted_tokens", "Tokens that the open calls may need to run.")
        .Add({})
        .Set(gauges.admitted_tokens);
    family("pith_max_admitted_tokens", "The limit on admitted tokens.")
        .Add({})
        .Set(gauges.max_admitted_tokens);
    family("pith_admitted_bytes", "Host memory that the open calls may need.")
        .Add({})
        .Set(gauges.admitted_bytes);
    family("pith_max_admitted_bytes", "The limit on admitted bytes.")
        .Add({})
        .Set(gauges.max_admitted_bytes);
    family("pith_reserved_language_model_passes", "Set aside for open calls.")
        .Add({})
        .Set(gauges.reserved_language_model_passes);
    family("pith_waiting_passes", "Masks queued for the device.").Add({}).Set(gauges.backlog.rows);
    family("pith_waiting_tokens", "Tokens queued for the device.")
        .Add({})
        .Set(gauges.backlog.tokens);
    family("pith_device_memory_bytes", "Memory held: LibTorch's on a GPU, resident on the CPU.")
        .Add({{"device", gauges.device}})
        .Set(gauges.device_memory_bytes);
    auto& models = family("pith_model_info", "1 for each loaded model.");
    for (const auto& [name, version] : gauges.model_versions) {
      models.Add({{"model", name}, {"version", version}}).Set(1);
    }
    auto& jobs = family("pith_jobs", "Stored training jobs, by state.");
    for (const auto& [state, count] : gauges.jobs_by_state) jobs.Add({{"state", state}}).Set(count);
    return registry.Collect();
  } catch (const std::bad_alloc&) {
    return {};
  }

 private:
  std::function<Metrics::Gauges()> read_;
  SearchCounters& searches_;
};

}  // namespace

struct Metrics::Series {
  Family<Counter>& Counters(const char* name, const char* help) const {
    return prometheus::BuildCounter().Name(name).Help(help).Register(*registry);
  }
  Family<Histogram>& Histograms(const char* name, const char* help) const {
    return prometheus::BuildHistogram().Name(name).Help(help).Register(*registry);
  }

  std::shared_ptr<prometheus::Registry> registry = std::make_shared<prometheus::Registry>();

  Family<Counter>& calls = Counters("pith_calls_total", "Calls ended, by method and status code.");
  Family<Histogram>& call_seconds =
      Histograms("pith_call_duration_seconds", "Time from a call's arrival to its end.");
  Family<Histogram>& queue_seconds =
      Histograms("pith_call_queue_seconds", "Time that a call's masks waited while none ran.");
  Family<Histogram>& compute_seconds =
      Histograms("pith_call_compute_seconds", "Time during which some of a call's masks ran.");

  SearchCounters searches;

  Counter& language_model_passes =
      Counters("pith_language_model_passes_total", "Tokens drawn from masked language models.")
          .Add({});

  Histogram& batch_tokens =
      Histograms("pith_batch_tokens", "Tokens in a batch.").Add({}, PowersOfTwo(16, 65536));
  Histogram& batch_requests = Histograms("pith_batch_requests", "Requests that shared a batch.")
                                  .Add({}, PowersOfTwo(1, 512));
  Histogram& batch_seconds =
      Histograms("pith_batch_duration_seconds", "Time to run a batch.").Add({}, SecondsBuckets());
  Counter& batch_splits =
      Counters("pith_batch_splits_total", "Batches halved for lack of memory.").Add({});
  Counter& computed_tokens =
      Counters("pith_tokens_computed_total", "Tokens that went through a model.").Add({});
  Counter& skipped_tokens =
      Counters("pith_tokens_skipped_total", "Removed tokens, which were never computed.").Add({});

  Counter& follow_failures =
      Counters("pith_follow_failures_total", "Failed attempts to follow the trainer.").Add({});

  Counter& train_steps = Counters("pith_train_steps_total", "Optimiser steps.").Add({});
  Counter& train_examples =
      Counters("pith_train_examples_total", "Examples trained on, without their counterfactuals.")
          .Add({});
  prometheus::Gauge& train_loss =
      prometheus::BuildGauge()
          .Name("pith_train_loss")
          .Help("The latest job's loss, averaged over its latest steps.")
          .Register(*registry)
          .Add({});

  std::shared_ptr<prometheus::Collectable> gauges;
  std::optional<prometheus::Exposer> exposer;
};

Metrics::Metrics() : series_(std::make_unique<Series>()) {}
Metrics::~Metrics() = default;

absl::StatusOr<int> Metrics::Serve(const std::string& address,
                                   std::function<Gauges()> read_gauges) {
  try {
    series_->exposer.emplace(address);
  } catch (const std::exception&) {
    return Error(absl::StatusCode::kUnavailable, "CANNOT_LISTEN",
                 Cat("Cannot serve metrics on ", Quote(address),
                     ". Stop what holds the port, or choose another with --metrics_listen."));
  }
  series_->gauges = std::make_shared<StateCollector>(std::move(read_gauges), series_->searches);
  series_->exposer->RegisterCollectable(series_->registry);
  series_->exposer->RegisterCollectable(series_->gauges);
  return series_->exposer->GetListeningPorts().front();
}

void Metrics::StopServing() { series_->exposer.reset(); }

void Metrics::RecordCall(std::string_view method, absl::StatusCode code,
                         schedule::Clock::duration duration) {
  const std::string name(method);
  series_->calls.Add({{"method", name}, {"code", absl::StatusCodeToString(code)}}).Increment();
  series_->call_seconds.Add({{"method", name}}, SecondsBuckets()).Observe(Seconds(duration));
}

void Metrics::RecordWork(std::string_view method, const schedule::Usage& usage) {
  const prometheus::Labels labels = {{"method", std::string(method)}};
  series_->language_model_passes.Increment(usage.language_model_rows);
  series_->queue_seconds.Add(labels, SecondsBuckets()).Observe(Seconds(usage.queue_time));
  series_->compute_seconds.Add(labels, SecondsBuckets()).Observe(Seconds(usage.compute_time));
}

void Metrics::RecordSearch(const Search& search) { series_->searches.Add(search); }

void Metrics::RecordBatch(const schedule::BatchReport& batch) {
  series_->batch_tokens.Observe(batch.computed_tokens);
  series_->batch_requests.Observe(batch.requests);
  series_->batch_seconds.Observe(Seconds(batch.duration));
  series_->batch_splits.Increment(batch.splits);
  series_->computed_tokens.Increment(batch.computed_tokens);
  series_->skipped_tokens.Increment(batch.skipped_tokens);
}

void Metrics::RecordFollowFailure() { series_->follow_failures.Increment(); }

void Metrics::RecordStep(int examples, double recent_loss) {
  series_->train_steps.Increment();
  series_->train_examples.Increment(examples);
  series_->train_loss.Set(recent_loss);
}

}  // namespace pith::server
