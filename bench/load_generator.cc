// Closed-loop load: each caller sends its next Explain the moment that its last is answered. Prints
// one line of JSON, whose counts of work are means over the calls.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <latch>
#include <string>
#include <utility>
#include <vector>

#include <absl/flags/flag.h>
#include <absl/flags/parse.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <google/protobuf/util/json_util.h>
#include <nlohmann/json.hpp>

#include "pith/client.h"

ABSL_FLAG(std::string, server, "127.0.0.1:50051", "The server's address");
ABSL_FLAG(std::string, request, "", "An ExplainRequest as JSON. Each call gets the next seed");
ABSL_FLAG(int, callers, 1, "Calls in flight at once");
ABSL_FLAG(double, seconds, 10, "Callers start no call after this long, once they have min_calls");
ABSL_FLAG(int, min_calls, 1, "Calls that each caller makes at least");

namespace pith::bench {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

struct Load {
  v1::ExplainRequest request;
  int callers = 1;
  Seconds duration{};
  int min_calls = 1;
};

struct Totals {
  std::vector<Seconds> latencies;
  Seconds elapsed{};  // Until the last answer.
  std::int64_t passes = 0;
  std::int64_t computed_tokens = 0;
  int units = 0;
  int input_tokens = 0;
};

class Callers {
 public:
  Callers(Client client, Load load)
      : load_(std::move(load)), running_(load_.callers), client_(std::move(client)) {}

  // Call once. Returns the first failure, if any call fails.
  absl::StatusOr<Totals> Run() {
    start_ = Clock::now();
    for (int caller = 0; caller < load_.callers; ++caller) Call(caller, 0);
    running_.wait();
    if (!failure_.ok()) return failure_;
    return totals_;
  }

 private:
  void Call(int caller, int made) {
    v1::ExplainRequest request = load_.request;
    request.set_seed(request.seed() + static_cast<std::uint64_t>(made) * load_.callers + caller);
    client_.ExplainAsync(request, {},
                         [this, caller, made,
                          sent = Clock::now()](const absl::StatusOr<v1::ExplainResponse>& reply) {
                           const Clock::time_point now = Clock::now();
                           failure_.Update(reply.status());
                           if (reply.ok()) Count(reply->usage(), now - sent);
                           totals_.elapsed = now - start_;
                           const bool more =
                               made + 1 < load_.min_calls || totals_.elapsed < load_.duration;
                           failure_.ok() && more ? Call(caller, made + 1) : running_.count_down();
                         });
  }

  void Count(const v1::Usage& usage, Seconds latency) {
    totals_.latencies.push_back(latency);
    totals_.passes += usage.passes();
    totals_.computed_tokens += usage.computed_tokens();
    totals_.units = usage.units();
    totals_.input_tokens = usage.input_tokens();
  }

  const Load load_;
  Clock::time_point start_;
  // Only the client's one thread touches these two until `running_` reaches zero.
  Totals totals_;
  absl::Status failure_;
  std::latch running_;
  Client client_;  // Last, so that its thread has stopped before the rest is destroyed.
};

std::string ToJson(Totals totals) {
  std::ranges::sort(totals.latencies);
  const std::size_t samples = totals.latencies.size();
  const Seconds median = (totals.latencies[(samples - 1) / 2] + totals.latencies[samples / 2]) / 2;
  // By nearest rank, so the slowest call when there are fewer than 100.
  const Seconds p99 = totals.latencies[(samples * 99 + 99) / 100 - 1];
  const auto calls = static_cast<double>(samples);
  const nlohmann::ordered_json line = {{"samples", samples},
                                       {"seconds", totals.elapsed.count()},
                                       {"median_ms", 1000 * median.count()},
                                       {"p99_ms", 1000 * p99.count()},
                                       {"explanations_per_second", calls / totals.elapsed.count()},
                                       {"passes", totals.passes / calls},
                                       {"computed_tokens", totals.computed_tokens / calls},
                                       {"units", totals.units},
                                       {"input_tokens", totals.input_tokens}};
  return line.dump();
}

absl::StatusOr<Load> LoadFromFlags() {
  Load load{.callers = absl::GetFlag(FLAGS_callers),
            .duration = Seconds(absl::GetFlag(FLAGS_seconds)),
            .min_calls = absl::GetFlag(FLAGS_min_calls)};
  if (load.callers < 1) return absl::InvalidArgumentError("--callers must be at least 1.");
  const auto parsed =
      google::protobuf::util::JsonStringToMessage(absl::GetFlag(FLAGS_request), &load.request);
  if (!parsed.ok()) {
    return absl::InvalidArgumentError(
        absl::StrCat("--request must be an ExplainRequest as JSON: ", parsed.ToString()));
  }
  return load;
}

absl::StatusOr<Totals> Measure() {
  absl::StatusOr<Load> load = LoadFromFlags();
  if (!load.ok()) return load.status();
  // A retry would hide a refusal inside a latency, and a deadline would keep the queue short.
  absl::StatusOr<Client> client =
      Client::Create({.address = absl::GetFlag(FLAGS_server),
                      .timeout = absl::InfiniteDuration(),
                      .retry = {.unavailable_retries = 0, .busy_retries = 0}});
  if (!client.ok()) return client.status();
  // Connects before the clock starts.
  if (const auto model = client->GetModel(load->request.model()); !model.ok()) {
    return model.status();
  }
  return Callers(*std::move(client), *std::move(load)).Run();
}

}  // namespace
}  // namespace pith::bench

int main(int argc, char** argv) try {
  absl::ParseCommandLine(argc, argv);
  absl::StatusOr<pith::bench::Totals> totals = pith::bench::Measure();
  if (!totals.ok()) {
    absl::FPrintF(stderr, "error: %s\n", totals.status().message());
    return 1;
  }
  std::puts(pith::bench::ToJson(*std::move(totals)).c_str());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
