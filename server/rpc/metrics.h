#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "core/schedule/scheduler.h"

namespace pith::server {

// Every series that Prometheus scrapes; docs/operations.md lists them. Their names are public API.
// Labels hold only names that the server itself knows, never a caller's. Thread-safe.
class Metrics {
 public:
  enum class SearchEnd { kBudget, kDeadline, kExhausted, kComplete, kStalled, kCancelled, kFailed };

  struct Call {
    std::string_view method;
    std::string_view model;  // May be empty.
    bool is_http = false;
    absl::StatusCode code = absl::StatusCode::kOk;
    schedule::Clock::duration duration{};
  };

  struct Search {
    std::string_view model;
    SearchEnd end = SearchEnd::kBudget;
    std::int64_t requested = 0;
    std::int64_t charged = 0;
    std::int64_t spent = 0;
    std::int64_t unspent = 0;
  };

  // The state of the server at the moment of a scrape.
  struct Gauges {
    std::int64_t open_calls = 0;
    std::int64_t max_calls = 0;
    std::int64_t admitted_tokens = 0;
    std::int64_t max_admitted_tokens = 0;
    std::int64_t admitted_bytes = 0;
    std::int64_t max_admitted_bytes = 0;
    std::int64_t http_connections = 0;
    std::int64_t max_http_connections = 0;
    std::int64_t reserved_language_model_passes = 0;
    schedule::Scheduler::Backlog backlog;
    std::string device;
    std::int64_t device_memory_bytes = 0;
    std::map<std::string, std::string> model_versions;
    std::map<std::string, int> jobs_by_state;
  };

  Metrics();
  ~Metrics();

  // Serves /metrics on `address` and returns the port. `read_gauges` runs on the HTTP server's
  // threads, until StopServing() returns.
  absl::StatusOr<int> Serve(const std::string& address, std::function<Gauges()> read_gauges);
  void StopServing();

  void RecordCall(const Call& call);
  void RecordRefusedConnection();
  void RecordWork(std::string_view method, const schedule::Usage& usage);
  void RecordSearch(const Search& search);
  void RecordBatch(const schedule::BatchReport& batch);
  void RecordStep(int examples, double recent_loss);
  void RecordFollowFailure();

 private:
  struct Series;
  std::unique_ptr<Series> series_;
};

}  // namespace pith::server
