#include "core/model/graph_backend.h"

#include <algorithm>
#include <mutex>
#include <ranges>
#include <utility>

#include <ATen/ops/empty.h>
#include <c10/core/InferenceMode.h>

#include "core/model/torch_support.h"
#include "core/model/trial.h"

namespace pith::model {
namespace {

class GraphBackend final : public schedule::Backend {
 public:
  GraphBackend(Config config, GraphOptions options)
      : config_(std::move(config)), options_(std::move(options)), slots_(options_.streams) {}

  absl::Status RecordAndCheck(const schedule::Backend& reference) {
    for (Slot& slot : slots_) {
      PITH_RETURN_IF_ERROR(CatchTorchErrors([&] {
        BindThread(options_.device);
        const c10::InferenceMode inference;
        slot.graphs = options_.make_graph_set();
        slot.graphs->OnStream([&] { Record(slot); });
        return absl::OkStatus();
      }));
    }
    for (int index = 0; index < std::ssize(options_.sizes); ++index) {
      const PaddedSize& size = options_.sizes[index];
      // A seed each, so that the logits left by one graph cannot pass for the next one's.
      const schedule::Batch trial =
          TrialBatch(config_, std::min(size.longest, size.tokens / 2), /*seed=*/index);
      if (!Fits(trial, size)) return absl::InternalError("A size cannot hold its trial batch.");
      PITH_ASSIGN_OR_RETURN(const explain::Logits expected, reference.Forward(trial));
      for (Slot& slot : slots_) {
        PITH_RETURN_IF_ERROR(CheckAgreement(Replay(slot, index, trial), expected));
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<explain::Logits> Forward(const schedule::Batch& batch) const override {
    const auto size =
        std::ranges::find_if(options_.sizes, [&](const auto& each) { return Fits(batch, each); });
    if (size == options_.sizes.end()) return options_.eager->Forward(batch);
    PITH_RETURN_IF_ERROR(CheckIndexes(config_, batch));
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
  // A graph for each size. All of them read the front of `lists` and write the front of `logits`.
  struct Slot {
    std::mutex mutex;
    at::Tensor lists;
    at::Tensor logits;
    std::unique_ptr<cuda::GraphSet> graphs;
  };

  void Record(Slot& slot) const {
    const int tokens = std::ranges::max(options_.sizes, {}, &PaddedSize::tokens).tokens;
    const int rows = std::ranges::max(options_.sizes, {}, &PaddedSize::rows).rows;
    const at::TensorOptions on_device(TorchDevice(options_.device));
    slot.lists = at::empty({4 * tokens + rows + 1}, on_device.dtype(at::kInt));
    slot.logits = at::empty({rows, options_.labels}, on_device.dtype(at::kFloat));

    const schedule::Batch one_token{
        .ids = {0}, .type_ids = {0}, .positions = {0}, .tokens = {0}, .row_starts = {0, 1}};
    // The largest first, so that the others find their working memory in what it has freed.
    for (const PaddedSize& size : std::views::reverse(options_.sizes)) {
      TORCH_CHECK(Fits(one_token, size), "A size has too few rows for its tokens.");
      // Where short rows end varies, so a graph that may have long ones takes them all as long.
      const bool all_short = size.longest <= cuda::ShortAttention::kMaxLength;
      const RowOutline outline{.longest = size.longest, .short_rows = all_short ? size.rows : 0};
      const DeviceBatch lists = UploadInto(slot.lists, Pad(one_token, size), options_.device);
      const at::Tensor logits = slot.logits.slice(0, 0, size.rows);
      slot.graphs->Record(
          [this, lists, outline, logits] { logits.copy_(options_.pass(lists, outline)); });
    }
  }

  absl::StatusOr<explain::Logits> Replay(Slot& slot, int index,
                                         const schedule::Batch& batch) const {
    return CatchTorchErrors([&]() -> absl::StatusOr<explain::Logits> {
      BindThread(options_.device);
      const c10::InferenceMode inference;
      explain::Logits logits;
      slot.graphs->OnStream([&] {
        UploadInto(slot.lists, Pad(batch, options_.sizes[index]), options_.device);
        slot.graphs->Replay(static_cast<int>(options_.sizes.size()) - 1 - index);
        logits = Download(slot.logits.slice(0, 0, batch.rows()), options_.device);
      });
      return logits;
    });
  }

  const Config config_;
  const GraphOptions options_;
  mutable std::vector<Slot> slots_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<const schedule::Backend>> MakeGraphBackend(
    const Config& config, GraphOptions options, const schedule::Backend& reference) {
  auto backend = std::make_shared<GraphBackend>(config, std::move(options));
  PITH_RETURN_IF_ERROR(backend->RecordAndCheck(reference));
  return backend;
}

}  // namespace pith::model
