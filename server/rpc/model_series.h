#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include <prometheus/registry.h>

#include "server/rpc/metrics.h"

namespace pith::server {

// The bounds of every histogram of time: from a GPU's single pass to a long search on a CPU.
std::vector<double> SecondsBuckets();

// The series that have a model's name as a label, and so must go when it does. Thread-safe.
class ModelSeries {
 public:
  void Add(const Metrics::Search& search);
  void Add(const Metrics::Call& call);

  // Forgets the models that are not `loaded`.
  void Write(const std::map<std::string, std::string>& loaded, prometheus::Registry& registry);

 private:
  struct Searches {
    std::map<Metrics::SearchEnd, std::int64_t> ends;
    std::int64_t requested = 0;
    std::int64_t charged = 0;
    std::int64_t spent = 0;
    std::int64_t unspent = 0;
  };

  struct Calls {
    std::map<absl::StatusCode, std::int64_t> codes;
    std::vector<double> by_bucket = std::vector<double>(SecondsBuckets().size() + 1);
    double seconds = 0;
  };

  void WriteSearches(prometheus::Registry& registry) const;
  void WriteCalls(prometheus::Registry& registry) const;

  std::mutex mutex_;
  std::map<std::string, Searches> searches_;
  std::map<std::string, std::map<std::string, Calls>> calls_;  // By model, and then by method.
};

}  // namespace pith::server
