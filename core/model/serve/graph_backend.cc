#include "core/model/serve/graph_backend.h"

#include <algorithm>
#include <mutex>
#include <ranges>
#include <utility>

#include <ATen/ops/empty.h>
#include <c10/core/InferenceMode.h>

#include "core/model/device/torch_support.h"
#include "core/model/serve/trial.h"

namespace pith::model {
namespace {

class GraphBackend final : public schedule::Backend {
 public:
  explicit GraphBackend(GraphOptions options)
      : options_(std::move(options)), pass_(*options_.pass), slots_(options_.streams) {}

  absl::Status RecordAndCheck(const schedule::Backend& reference) {
    for (Slot& slot : slots_) {
      PITH_RETURN_IF_ERROR(CatchTorchErrors([&] {
        BindThread(pass_.device());
        const c10::InferenceMode inference;
        slot.graphs = options_.make_graph_set();
        slot.graphs->OnStream([&] { Record(slot); });
        return absl::OkStatus();
      }));
    }
    for (int index = 0; index < std::ssize(options_.sizes); ++index) {
      const PaddedSize& size = options_.sizes[index];
      // A different seed for each graph, so that stale logits from the last one fail the check.
      const schedule::Batch trial =
          TrialBatch(pass_.config(), std::min(size.longest, size.tokens / 2), /*seed=*/index);
      if (!Fits(trial, size)) return absl::InternalError("A size cannot hold its trial batch.");
      PITH_ASSIGN_OR_RETURN(const explain::Logits expected, reference.Forward(trial));
      for (Slot& slot : slots_) {
        PITH_RETURN_IF_ERROR(
            CheckAgreement(Replay(slot, index, trial), expected, pass_.precision()));
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<explain::Logits> Forward(const schedule::Batch& batch) const override {
    const auto size =
        std::ranges::find_if(options_.sizes, [&](const auto& each) { return Fits(batch, each); });
    if (size == options_.sizes.end()) return pass_.Forward(batch);
    PITH_RETURN_IF_ERROR(CheckIndexes(pass_.config(), batch));
    const int index = static_cast<int>(size - options_.sizes.begin());
    for (Slot& slot : slots_) {
      if (const std::unique_lock lock(slot.mutex, std::try_to_lock); lock) {
        return Replay(slot, index, batch);
      }
    }
    // Running it eagerly instead would make a batch's rounding depend on the load.
    const std::lock_guard lock(slots_.front().mutex);
    return Replay(slots_.front(), index, batch);
  }

 private:
  // A graph for each size, from the largest down. All of them write the front of `logits`.
  struct Slot {
    std::mutex mutex;
    std::vector<DeviceBatch> lists;  // What each graph reads.
    at::Tensor logits;
    std::unique_ptr<cuda::GraphSet> graphs;
  };

  DeviceBatch UploadPadded(const schedule::Batch& batch, const PaddedSize& size,
                           const at::Tensor& memory = {}) const {
    return Upload(pass_.config(), Pad(batch, size), TorchDevice(pass_.device()),
                  pass_.BoundsFor(size).bins, memory);
  }

  void Record(Slot& slot) const {
    const int rows = std::ranges::max(options_.sizes, {}, &PaddedSize::rows).rows;
    slot.logits = at::empty({rows, pass_.labels()},
                            at::TensorOptions(TorchDevice(pass_.device())).dtype(at::kFloat));

    const schedule::Batch one_token{
        .ids = {0}, .type_ids = {0}, .positions = {0}, .tokens = {0}, .row_starts = {0, 1}};
    // The largest first, so that the others find their working memory in what it has freed.
    for (const PaddedSize& size : std::views::reverse(options_.sizes)) {
      TORCH_CHECK(Fits(one_token, size), "A size has too few rows for its tokens.");
      const DeviceBatch& lists = slot.lists.emplace_back(UploadPadded(one_token, size));
      const at::Tensor logits = slot.logits.slice(0, 0, size.rows);
      slot.graphs->Record([this, lists, bounds = pass_.BoundsFor(size), logits] {
        logits.copy_(pass_.MakeOps(lists, bounds)->Logits());
      });
    }
  }

  absl::StatusOr<explain::Logits> Replay(Slot& slot, int index,
                                         const schedule::Batch& batch) const {
    return CatchTorchErrors([&]() -> absl::StatusOr<explain::Logits> {
      BindThread(pass_.device());
      const c10::InferenceMode inference;
      explain::Logits logits;
      slot.graphs->OnStream([&] {
        const int graph = static_cast<int>(options_.sizes.size()) - 1 - index;
        UploadPadded(batch, options_.sizes[index], slot.lists[graph].memory);
        slot.graphs->Replay(graph);
        logits = Download(slot.logits.slice(0, 0, batch.rows()));
      });
      return logits;
    });
  }

  const GraphOptions options_;
  const PackedPass& pass_;
  mutable std::vector<Slot> slots_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<const schedule::Backend>> MakeGraphBackend(
    GraphOptions options, const schedule::Backend& reference) {
  auto backend = std::make_shared<GraphBackend>(std::move(options));
  PITH_RETURN_IF_ERROR(backend->RecordAndCheck(reference));
  return backend;
}

}  // namespace pith::model
