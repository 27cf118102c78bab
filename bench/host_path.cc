// How many masks a second one core carries through search and scheduler when the model is free.
// Prints one line of JSON for each input length and metric.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <exception>
#include <latch>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include <absl/flags/flag.h>
#include <absl/flags/parse.h>
#include <absl/strings/str_format.h>
#include <nlohmann/json.hpp>

#include "core/explain/methods/table.h"
#include "core/explain/search.h"
#include "core/schedule/scheduler.h"

ABSL_FLAG(double, seconds, 1, "For each line, no search starts after this long");
ABSL_FLAG(int, requests, 64, "Searches in progress at once");
ABSL_FLAG(int, budget, 1000, "Evaluations for each search");
ABSL_FLAG(bool, guided, false, "Guided Search instead of Parallel Local Search");
ABSL_FLAG(int, max_batch_tokens, 16384, "Tokens in one batch");

namespace pith::bench {
namespace {

using explain::Clock;
using explain::Metric;

// From 0 to 1.
float Hash(std::int32_t id) {
  return static_cast<float>(static_cast<std::uint32_t>(id) * 2654435761U >> 16) / 65536;
}

// Gives each token a fixed weight and adds up a few from each row, so that a search has something
// to climb while a row costs the same at any length.
class FreeBackend : public schedule::Backend {
 public:
  absl::StatusOr<explain::Logits> Forward(const schedule::Batch& batch) const override {
    constexpr int kProbes = 8;
    explain::Logits logits{.labels = 2, .values = std::vector<float>(2 * batch.rows())};
    for (int row = 0; row < batch.rows(); ++row) {
      float sum = 0;
      for (int probe = 0; probe < kProbes; ++probe) {
        const int at = batch.row_starts[row] + probe * batch.length(row) / kProbes;
        sum += Hash(batch.ids[batch.tokens[at]]);
      }
      logits.values[2 * row] = sum;
    }
    rows_ += batch.rows();
    ++batches_;
    return logits;
  }

  std::int64_t rows() const { return rows_; }
  std::int64_t batches() const { return batches_; }

 private:
  mutable std::atomic<std::int64_t> rows_ = 0;
  mutable std::atomic<std::int64_t> batches_ = 0;
};

// A gradient that ranks the tokens by their ids, in a scrambled order.
class FreeGradients : public schedule::GradientBackend {
 public:
  absl::StatusOr<schedule::TokenGradients> Differentiate(
      const schedule::GradientBatch& batch) const override {
    schedule::TokenGradients gradients{
        .logits = {.labels = 2, .values = std::vector<float>(2 * batch.objectives.size())}};
    for (const std::int32_t id : batch.rows.ids) gradients.attention.push_back(Hash(id));
    return gradients;
  }
};

// One token for each unit, between two special ones.
schedule::Sequence MakeSequence(int units) {
  schedule::Sequence sequence;
  sequence.tokens.push_back({.id = 0});
  for (int unit = 0; unit < units; ++unit)
    sequence.tokens.push_back({.id = 2 + unit, .unit = unit});
  sequence.tokens.push_back({.id = 1});
  return sequence;
}

// Keeps a fixed number of searches going, each followed by another until the time is up.
class Searches {
 public:
  Searches(int units, Metric metric, std::shared_ptr<const schedule::Backend> backend)
      : problem_{.units = units,
                 .metrics = {metric},
                 .budget_per_metric = absl::GetFlag(FLAGS_budget)},
        sequence_(MakeSequence(units)),
        backend_(std::move(backend)),
        scheduler_({.workers = 1, .max_batch_tokens = absl::GetFlag(FLAGS_max_batch_tokens)}) {
    for (const int percent : {5, 10, 20, 50})
      problem_.sizes.push_back((percent * units + 99) / 100);
  }

  // Call once.
  absl::Status Run() {
    const std::chrono::duration<double> duration(absl::GetFlag(FLAGS_seconds));
    end_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(duration);
    for (int request = 0; request < requests_; ++request) Start();
    running_.wait();
    return failure_;
  }

 private:
  void Start() {
    explain::Problem problem = problem_;
    problem.seed = next_seed_++;
    auto method = absl::GetFlag(FLAGS_guided) ? explain::kGuidedSearch.Make(problem)
                                              : explain::kParallelLocalSearch.Make(problem);
    if (!method.ok()) return Stop(method.status());
    explain::RunSearch(*std::move(method),
                       scheduler_.Open({.backend = backend_,
                                        .sequence = sequence_,
                                        .gradients = std::make_shared<FreeGradients>()}),
                       {.units = problem.units},
                       [this](const absl::StatusOr<explain::SearchResult>& result) {
                         result.ok() && Clock::now() < end_ ? Start() : Stop(result.status());
                       });
  }

  void Stop(const absl::Status& status) {
    {
      const std::lock_guard lock(mutex_);
      failure_.Update(status);
    }
    running_.count_down();
  }

  explain::Problem problem_;
  const schedule::Sequence sequence_;
  const std::shared_ptr<const schedule::Backend> backend_;
  const int requests_ = absl::GetFlag(FLAGS_requests);
  Clock::time_point end_;
  std::atomic<std::uint64_t> next_seed_ = 0;
  std::mutex mutex_;  // Guards `failure_`.
  absl::Status failure_;
  std::latch running_{requests_};
  // Last, so that its worker has stopped before the rest is destroyed.
  schedule::Scheduler scheduler_;
};

absl::Status Measure(int units, Metric metric) {
  const auto backend = std::make_shared<FreeBackend>();
  const std::clock_t start = std::clock();  // The CPU time of every thread together.
  if (absl::Status status = Searches(units, metric, backend).Run(); !status.ok()) return status;
  const double seconds = static_cast<double>(std::max<std::clock_t>(std::clock() - start, 1)) /
                         static_cast<double>(CLOCKS_PER_SEC);
  const nlohmann::ordered_json line = {
      {"units", units},
      {"metric", metric == Metric::kSufficiency ? "sufficiency" : "comprehensiveness"},
      {"requests", absl::GetFlag(FLAGS_requests)},
      {"masks", backend->rows()},
      {"batches", backend->batches()},
      {"cpu_seconds", seconds},
      {"masks_per_cpu_second", std::llround(backend->rows() / seconds)}};
  std::puts(line.dump().c_str());
  return absl::OkStatus();
}

absl::Status MeasureAll() {
  if (absl::GetFlag(FLAGS_requests) < 1 || absl::GetFlag(FLAGS_max_batch_tokens) < 1) {
    return absl::InvalidArgumentError("--requests and --max_batch_tokens must be at least 1.");
  }
  for (const int units : {24, 126, 278, 510}) {
    for (const Metric metric : {Metric::kSufficiency, Metric::kComprehensiveness}) {
      if (absl::Status status = Measure(units, metric); !status.ok()) return status;
    }
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace pith::bench

int main(int argc, char** argv) try {
  absl::ParseCommandLine(argc, argv);
  const absl::Status status = pith::bench::MeasureAll();
  if (!status.ok()) absl::FPrintF(stderr, "error: %s\n", status.message());
  return status.ok() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
