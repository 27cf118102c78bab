// What one forward and backward pass costs on a CPU, on Pith's kernels and on LibTorch's autograd:
// processor time beside a prediction's, and peak memory. Prints one line of JSON for each length.

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <exception>
#include <fstream>
#include <limits>
#include <string>
#include <vector>

#include <absl/flags/flag.h>
#include <absl/flags/parse.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "core/hub/source.h"
#include "core/model/device/threads.h"
#include "core/model/serve/backends.h"

ABSL_FLAG(std::string, model, "", "A classifier's folder or Hub id");
ABSL_FLAG(std::vector<std::string>, tokens, std::vector<std::string>({"20", "128", "256", "512"}),
          "The inputs' lengths");
ABSL_FLAG(int, repeats, 5, "Runs of each pass, in turns. The fastest counts");

namespace pith::bench {
namespace {

using schedule::GradientBatch;

// One row, faded as the faded gradient's is.
GradientBatch FadedRow(const model::Config& config, int length) {
  GradientBatch batch{.rows = {.row_starts = {0, length}}, .objectives = {{}}};
  for (int token = 0; token < length; ++token) {
    batch.rows.ids.push_back((1000 + 37 * token) % config.vocabulary);
    batch.rows.positions.push_back(token);
    batch.keep.push_back(token == 0 ? 1 : 0.2F);
  }
  batch.rows.type_ids.assign(length, 0);
  batch.rows.tokens = batch.units = batch.rows.positions;
  batch.along.assign(length, 1);
  batch.origin_ids.assign(length, schedule::Batch::kZeroVector);
  return batch;
}

absl::StatusOr<std::vector<GradientBatch>> RowsInOrderOfLength(const model::Config& config) {
  std::vector<GradientBatch> rows;
  for (const std::string& word : absl::GetFlag(FLAGS_tokens)) {
    int length = 0;
    if (!absl::SimpleAtoi(word, &length) || length < 1 || length > config.max_tokens()) {
      return absl::InvalidArgumentError(
          Cat("--tokens has ", word, ", but this model takes 1 to ", config.max_tokens(), "."));
    }
    rows.push_back(FadedRow(config, length));
  }
  std::ranges::sort(rows, {}, [](const GradientBatch& row) { return row.keep.size(); });
  return rows;
}

// For each row, the process's peak above what it held before the first. Null where the kernel keeps
// no peak that can be reset.
absl::StatusOr<nlohmann::json> PeakBytes(const schedule::GradientBackend& backend,
                                         const std::vector<GradientBatch>& rows) {
  model::ReleaseUnusedMemory({});
  const std::int64_t idle = model::MemoryBytes({});
  nlohmann::json peaks = nlohmann::json::array();
  for (const GradientBatch& row : rows) {
    model::ReleaseUnusedMemory({});
    const bool reset = (std::ofstream("/proc/self/clear_refs") << 5 << std::flush).good();
    PITH_RETURN_IF_ERROR(backend.Differentiate(row).status());
    peaks.push_back(nullptr);
    std::ifstream status("/proc/self/status");
    for (std::string word; reset && status >> word;) {
      if (std::int64_t kilobytes = 0; word == "VmHWM:" && status >> kilobytes) {
        peaks.back() = kilobytes * 1024 - idle;
      }
    }
  }
  return peaks;
}

struct Fastest {
  template <typename Pass>
  absl::Status Time(Pass pass) {
    const std::clock_t start = std::clock();
    PITH_RETURN_IF_ERROR(pass().status());
    seconds = std::min(seconds, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
    return absl::OkStatus();
  }

  double seconds = std::numeric_limits<double>::infinity();
};

absl::Status MeasureAll() {
  if (absl::GetFlag(FLAGS_model).empty() || absl::GetFlag(FLAGS_repeats) < 1) {
    return absl::InvalidArgumentError("Give a --model, and --repeats of at least 1.");
  }
  model::SetCpuThreads(1);
  PITH_ASSIGN_OR_RETURN(const hub::Snapshot snapshot,
                        hub::Fetch(absl::GetFlag(FLAGS_model), [](const auto&) {}));
  PITH_ASSIGN_OR_RETURN(const model::Config config, model::ReadConfig(snapshot.folder));
  PITH_ASSIGN_OR_RETURN(const std::vector<GradientBatch> rows, RowsInOrderOfLength(config));
  PITH_ASSIGN_OR_RETURN(const auto file, checkpoint::OpenWeights(snapshot.folder));
  PITH_ASSIGN_OR_RETURN(const model::Backends own,
                        model::LoadBackends(config, *file, {.drafts = false}));
  PITH_ASSIGN_OR_RETURN(const model::Backends plain,
                        model::LoadBackends(config, *file, {.cpu_kernels = false}));
  PITH_ASSIGN_OR_RETURN(const nlohmann::json own_peaks, PeakBytes(*own.gradients, rows));
  PITH_ASSIGN_OR_RETURN(const nlohmann::json plain_peaks, PeakBytes(*plain.gradients, rows));

  for (std::size_t i = 0; i < rows.size(); ++i) {
    const GradientBatch& row = rows[i];
    Fastest prediction;
    Fastest gradient;
    Fastest autograd;
    for (int repeat = 0; repeat < absl::GetFlag(FLAGS_repeats); ++repeat) {
      PITH_RETURN_IF_ERROR(prediction.Time([&] { return own.packed.backend->Forward(row.rows); }));
      PITH_RETURN_IF_ERROR(gradient.Time([&] { return own.gradients->Differentiate(row); }));
      PITH_RETURN_IF_ERROR(autograd.Time([&] { return plain.gradients->Differentiate(row); }));
    }
    const nlohmann::ordered_json line = {
        {"tokens", row.keep.size()},
        {"kernels", own.packed.cpu_kernels},
        {"prediction_seconds", prediction.seconds},
        {"predictions", gradient.seconds / prediction.seconds},
        {"libtorch_predictions", autograd.seconds / prediction.seconds},
        {"peak_bytes", own_peaks[i]},
        {"libtorch_peak_bytes", plain_peaks[i]}};
    std::puts(line.dump().c_str());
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
