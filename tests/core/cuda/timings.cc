// Times the default explanation through the search, the scheduler and the model, without gRPC.
//
//   cuda_timings DEVICE     RoBERTa-base's shape on a GPU, and a toy's on the CPU
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <latch>

#include "core/explain/level.h"
#include "core/explain/parallel_local_search.h"
#include "core/explain/search.h"
#include "core/model/packed_backend.h"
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
    explain::RunSearch(explain::MakeParallelLocalSearch(problem).value(),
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

void PrintTimings(const model::Device& device) {
  using Shape = testing::RandomModel::Shape;
  const testing::RandomModel model(
      model::Families().back(),
      device.gpu ? Shape{.hidden = 768, .layers = 12, .heads = 12, .vocabulary = 50265}
                 : Shape{.hidden = 16, .layers = 1, .heads = 1});
  std::printf("%-9s %7s %6s %-17s %7s %10s %14s\n", "attention", "streams", "tokens", "metric",
              "callers", "total ms", "explanations/s");
  for (const auto& [flash, streams] : {std::pair(true, 2), {true, 1}, {false, 2}}) {
    const model::LoadedBackend loaded =
        model::LoadPackedBackend(model.config(), model.file(),
                                 {.device = device, .flash_attention = flash})
            .value();
    schedule::Scheduler scheduler({.lanes = streams, .max_batch_tokens = 16384});
    Time(scheduler, loaded, 24, explain::Metric::kComprehensiveness, 16);  // Warms every lane.
    for (const auto& [units, callers] : {std::pair(24, 1), {24, 64}, {278, 1}, {278, 8}}) {
      for (const auto metric :
           {explain::Metric::kSufficiency, explain::Metric::kComprehensiveness}) {
        const double milliseconds = Time(scheduler, loaded, units, metric, callers);
        std::printf("%-9s %7d %6d %-17s %7d %10.1f %14.1f\n",
                    loaded.flash_attention ? "flash" : "grouped", streams, units,
                    metric == explain::Metric::kSufficiency ? "sufficiency" : "comprehensiveness",
                    callers, milliseconds, 1000 * callers / milliseconds);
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
