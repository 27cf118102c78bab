#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "core/base/error.h"
#include "core/base/thread_pool.h"
#include "core/hub/source.h"
#include "core/model/serve/language_model.h"
#include "core/schedule/scheduler.h"
#include "server/models/registry.h"
#include "server/models/sources.h"

namespace pith::server {

// Where and how models run, as the flags give it. A count of 0 means that the device decides.
struct DeviceOptions {
  std::string name = "auto";
  std::string precision = "auto";
  bool flash_attention = true;
  bool fused_kernels = false;
  bool cuda_graphs = false;
  bool cpu_kernels = true;
  bool drafts = true;
  int threads = 0;
  int streams = 2;
  int max_batch_tokens = 0;
};

// How one model is read, beyond what its files say.
struct LoadOptions {
  std::optional<explain::Head> head;
  bool read_markers = false;
  std::optional<v1::Task> task;
};

// Opens the device and sets the CPU's threads, once for the process, and logs the outcome.
absl::StatusOr<model::BackendOptions> PrepareBackend(const DeviceOptions& options);

// Its precision and the fast paths in use, such as "float16, flash attention".
std::string DescribeBackend(const model::LoadedBackend& packed);

// Brings models from their source onto the server's device. Its methods block, and log the progress
// of any download. Thread-safe.
class ModelLoader {
 public:
  // Callers may name the models under `roots`. Models are warmed up on `scheduler`, if any.
  ModelLoader(model::BackendOptions backend, std::vector<std::filesystem::path> roots,
              schedule::Scheduler* scheduler = nullptr);

  absl::StatusOr<hub::Snapshot> FetchForOperator(const std::string& source) const {
    return FetchSource(source, model::Use::kClassifier, backend_);
  }
  absl::StatusOr<hub::Snapshot> FetchForCaller(const std::string& source, model::Use use,
                                               const CallerFetch& fetch) const {
    return FetchSourceWithin(roots_, source, use, backend_, fetch);
  }

  // The result has no name or source yet.
  absl::StatusOr<ServedModel> Load(const hub::Snapshot& snapshot,
                                   const LoadOptions& options = {}) const;

  absl::StatusOr<model::LanguageModel> LoadLanguageModel(const std::string& source) const;

  const model::Device& device() const { return backend_.device; }

 private:
  model::BackendOptions backend_;
  std::vector<std::filesystem::path> roots_;
  schedule::Scheduler* scheduler_;
  // Every load runs here, because LibTorch keeps a cuBLAS workspace on the GPU for each thread and
  // stream that it has seen.
  mutable ThreadPool thread_{1};
};

}  // namespace pith::server
