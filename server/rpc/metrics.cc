#include "server/rpc/metrics.h"

#include <chrono>
#include <exception>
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
#include "server/rpc/model_series.h"

namespace pith::server {

namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Histogram;
using Buckets = Histogram::BucketBoundaries;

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
  StateCollector(std::function<Metrics::Gauges()> read, ModelSeries& models)
      : read_(std::move(read)), models_(models) {}

  // Built afresh each time, so that the series of a model that is gone go too.
  std::vector<prometheus::MetricFamily> Collect() const override try {
    const Metrics::Gauges gauges = read_();
    prometheus::Registry registry;
    models_.Write(gauges.model_versions, registry);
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
    family("pith_http_connections", "Open connections on the HTTP port.")
        .Add({})
        .Set(gauges.http_connections);
    family("pith_max_http_connections", "The limit on those.")
        .Add({})
        .Set(gauges.max_http_connections);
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
  ModelSeries& models_;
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

  Family<Counter>& http_calls =
      Counters("pith_http_calls_total", "Those calls that came over HTTP.");
  Counter& refused_connections =
      Counters("pith_http_refused_connections_total", "HTTP connections that found no room.")
          .Add({});

  ModelSeries models;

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
  series_->gauges = std::make_shared<StateCollector>(std::move(read_gauges), series_->models);
  series_->exposer->RegisterCollectable(series_->registry);
  series_->exposer->RegisterCollectable(series_->gauges);
  return series_->exposer->GetListeningPorts().front();
}

void Metrics::StopServing() { series_->exposer.reset(); }

void Metrics::RecordCall(const Call& call) {
  const std::string name(call.method);
  const prometheus::Labels outcome = {{"method", name},
                                      {"code", absl::StatusCodeToString(call.code)}};
  series_->calls.Add(outcome).Increment();
  series_->call_seconds.Add({{"method", name}}, SecondsBuckets()).Observe(Seconds(call.duration));
  if (call.is_http) series_->http_calls.Add(outcome).Increment();
  if (!call.model.empty()) series_->models.Add(call);
}

void Metrics::RecordRefusedConnection() { series_->refused_connections.Increment(); }

void Metrics::RecordWork(std::string_view method, const schedule::Usage& usage) {
  const prometheus::Labels labels = {{"method", std::string(method)}};
  series_->language_model_passes.Increment(usage.language_model_rows);
  series_->queue_seconds.Add(labels, SecondsBuckets()).Observe(Seconds(usage.queue_time));
  series_->compute_seconds.Add(labels, SecondsBuckets()).Observe(Seconds(usage.compute_time));
}

void Metrics::RecordSearch(const Search& search) { series_->models.Add(search); }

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
