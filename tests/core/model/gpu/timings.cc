// Times the default explanation through the search, the scheduler and the model, without gRPC.
//
//   cuda_timings DEVICE     RoBERTa-base's shape on a GPU, and a toy's on the CPU
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <latch>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "core/base/strings.h"
#include "core/explain/level.h"
#include "core/explain/methods/table.h"
#include "core/explain/search.h"
#include "core/model/serve/backends.h"
#include "tests/support/random_model.h"
#include "tests/support/rounds.h"

namespace pith {
namespace {

// Milliseconds until `callers` simultaneous searches have all finished.
double Time(schedule::Scheduler& scheduler, const model::LoadedBackend& loaded, int units,
            explain::Metric metric, int callers) {
  explain::Problem problem{.units = units, .metrics = {metric}, .budget_per_metric = 1000};
  for (const double fraction : {0.05, 0.1, 0.2, 0.5}) {
    problem.sizes.push_back(explain::Level::FromFraction(fraction)->Size(units));
  }
  Random random(0);
  std::latch finished(callers);
  const auto start = explain::Clock::now();
  for (int caller = 0; caller < callers; ++caller) {
    explain::RunSearch(explain::kParallelLocalSearch.Make(problem).value(),
                       scheduler.Open({loaded.backend, testing::RandomSequence(random, units)}),
                       {.units = units}, [&](const absl::StatusOr<explain::SearchResult>& result) {
                         if (!result.ok()) {
                           std::fprintf(stderr, "%s\n", result.status().ToString().c_str());
                           std::_Exit(1);
                         }
                         finished.count_down();
                       });
  }
  finished.wait();
  return std::chrono::duration<double, std::milli>(explain::Clock::now() - start).count();
}

// The median of three.
double TypicalTime(schedule::Scheduler& scheduler, const model::LoadedBackend& loaded, int units,
                   explain::Metric metric, int callers) {
  std::array<double, 3> times = {};
  for (double& time : times) time = Time(scheduler, loaded, units, metric, callers);
  std::ranges::sort(times);
  return times[1];
}

// Named after what is really in use, which may be less than was asked for.
std::string PathName(const model::LoadedBackend& loaded) {
  return Cat(loaded.flash_attention ? "flash" : "binned", loaded.fused_kernels ? "+fused" : "",
             loaded.cuda_graphs ? "+graphs" : "");
}

void PrintTimings(const model::Device& device) {
  using Shape = testing::RandomModel::Shape;
  const testing::RandomModel model(
      *model::FindFamily("roberta"),
      device.gpu ? Shape{.hidden = 768, .layers = 12, .heads = 12, .vocabulary = 50265}
                 : Shape{.hidden = 16, .layers = 1, .heads = 1});
  std::vector<model::BackendOptions> variants = {{}, {.streams = 1}};
  if (device.gpu) {
    variants.insert(variants.end(), {{.fused_kernels = true},
                                     {.cuda_graphs = true},
                                     {.fused_kernels = true, .cuda_graphs = true},
                                     {.flash_attention = false}});
  }
  std::printf("%-18s %7s %6s %-17s %7s %10s %14s %15s\n", "path", "streams", "tokens", "metric",
              "callers", "total ms", "explanations/s", "against default");
  std::map<std::tuple<int, int, explain::Metric>, double> default_times;
  for (model::BackendOptions& options : variants) {
    options.device = device;
    const model::LoadedBackend loaded =
        model::LoadBackends(model.config(), model.file(), options).value().packed;
    schedule::Scheduler scheduler(
        {.workers = options.streams, .max_batch_tokens = options.max_batch_tokens});
    Time(scheduler, loaded, 24, explain::Metric::kComprehensiveness, 16);  // Warms every worker.
    for (const auto& [units, callers] : {std::pair(24, 1), {24, 64}, {278, 1}, {278, 8}}) {
      for (const auto metric :
           {explain::Metric::kSufficiency, explain::Metric::kComprehensiveness}) {
        // A lone caller's search is short enough for one stall to distort it.
        const double milliseconds = callers == 1
                                        ? TypicalTime(scheduler, loaded, units, metric, callers)
                                        : Time(scheduler, loaded, units, metric, callers);
        const double by_default =
            default_times.try_emplace({units, callers, metric}, milliseconds).first->second;
        std::printf("%-18s %7d %6d %-17s %7d %10.1f %14.1f %14.2fx\n", PathName(loaded).c_str(),
                    options.streams, units,
                    metric == explain::Metric::kSufficiency ? "sufficiency" : "comprehensiveness",
                    callers, milliseconds, 1000 * callers / milliseconds,
                    by_default / milliseconds);
        std::fflush(stdout);
      }
    }
  }
}

}  // namespace
}  // namespace pith

int main(int argc, char** argv) {
  const auto device = pith::model::OpenDevice(argc > 1 ? argv[1] : "cuda");
  if (!device.ok()) {
    std::fprintf(stderr, "%s\n", device.status().ToString().c_str());
    return 1;
  }
  pith::PrintTimings(*device);
  return 0;
}
