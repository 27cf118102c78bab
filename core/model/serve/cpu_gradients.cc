#include "core/model/serve/cpu_gradients.h"

#include <algorithm>
#include <mutex>
#include <numeric>
#include <utility>
#include <vector>

#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/tensor.h>
#include <c10/core/GradMode.h>

#include "core/model/cpu/backward/pass.h"
#include "core/model/cpu/causal.h"
#include "core/model/device/torch_support.h"
#include "core/model/passes/modules.h"
#include "core/model/serve/cpu_packing.h"
#include "core/model/serve/log_odds.h"

namespace pith::model {
namespace {

using schedule::GradientBatch;
using schedule::TokenGradients;

// Rows [first, end) as a batch of their own.
GradientBatch SomeRows(const GradientBatch& batch, int first, int end) {
  const schedule::Batch& rows = batch.rows;
  const int first_token = rows.row_starts[first];
  const auto of_tokens = [&](const auto& list) {
    return std::vector(list.begin() + first_token, list.begin() + rows.row_starts[end]);
  };
  GradientBatch some{
      .rows = {of_tokens(rows.ids), of_tokens(rows.type_ids), of_tokens(rows.positions)},
      .keep = of_tokens(batch.keep),
      .along = of_tokens(batch.along),
      .origin_ids = of_tokens(batch.origin_ids),
      .units = of_tokens(batch.units)};
  some.rows.tokens.resize(some.keep.size());
  std::iota(some.rows.tokens.begin(), some.rows.tokens.end(), 0);
  for (int row = first; row < end; ++row) {
    some.rows.row_starts.push_back(rows.row_starts[row + 1] - first_token);
    some.rows.head_offsets.push_back(rows.head_token(row) - rows.row_starts[row]);
    some.rows.pasts.push_back(rows.past(row));
    some.objectives.push_back(batch.objectives[row]);
  }
  some.rows.labels = rows.labels;
  for (auto target =
           std::ranges::lower_bound(rows.targets, first, {}, &schedule::Batch::Target::row);
       target != rows.targets.end() && target->row < end; ++target) {
    some.rows.targets.emplace_back(*target).row -= first;
  }
  return some;
}

// One row's embeddings and head, on LibTorch's autograd. They run a row at a time, since the
// rounding of LibTorch's products depends on how many rows they have.
class RowEnds {
 public:
  RowEnds(const CpuModel& model, GradientBatch row)
      : config_(model.encoder.config),
        weights_(model.weights),
        row_(std::move(row)),
        lists_(Upload(config_, row_.rows, c10::kCPU)),
        along_(at::tensor(row_.along).requires_grad_()) {
    const at::Tensor words = LookUpWords(weights_, at::tensor(row_.origin_ids))
                                 .lerp(LookUpWords(weights_, lists_.ids), along_.unsqueeze(1));
    embeddings_ = Embed(config_, weights_, words, lists_);
  }

  at::Tensor embeddings() const { return embeddings_.detach(); }

  // From the row's part of the last layer's output to the gradient in it.
  at::Tensor RunHead(const at::Tensor& output) {
    const at::Tensor x = output.clone().requires_grad_();
    MeanWeights mean;
    if (config_.reads_mean()) {
      keep_ = at::tensor(row_.keep).requires_grad_();
      attention_ = keep_.new_ones(keep_.sizes()).requires_grad_();
      mean = {keep_, keep_.mul(attention_)};
    }
    logits_ = Classify(config_, weights_, x, lists_, mean);
    logits_.backward(LogOddsSlopes(logits_, row_));
    return x.grad();
  }

  // Appends the row's results, given its part of what came back through the layers.
  void Finish(const at::Tensor& d_embeddings, const at::Tensor& d_keep,
              const at::Tensor& d_attention, TokenGradients& results) const {
    const auto append = [](std::vector<float>& list, const at::Tensor& values) {
      const float* const first = values.const_data_ptr<float>();
      list.insert(list.end(), first, first + values.numel());
    };
    embeddings_.backward(d_embeddings.clone());
    append(results.logits.values, logits_);
    append(results.along, along_.grad());
    append(results.keep, keep_.defined() ? d_keep.add(keep_.grad()) : d_keep);
    append(results.attention, keep_.defined() ? d_attention.add(attention_.grad()) : d_attention);
  }

 private:
  const Config& config_;
  const Weights& weights_;
  GradientBatch row_;
  DeviceBatch lists_;
  at::Tensor along_, embeddings_, logits_;
  at::Tensor keep_, attention_;  // Only for a head that reads the mean.
};

class KernelGradients final : public schedule::GradientBackend {
 public:
  KernelGradients(std::shared_ptr<const CpuModel> model, const CpuGradientOptions& options)
      : model_(std::move(model)),
        config_(model_->encoder.config),
        kernels_(options.kernels != nullptr ? *options.kernels
                                            : *cpu::GradientKernelsFor(*model_->encoder.kernels)),
        options_(options) {}

  absl::StatusOr<TokenGradients> Differentiate(const GradientBatch& batch) const override {
    PITH_RETURN_IF_ERROR(CheckIndexes(config_, batch.rows));
    PITH_RETURN_IF_ERROR(CheckIndexes(config_, {.ids = batch.origin_ids}));
    return CatchTorchErrors([&]() -> absl::StatusOr<TokenGradients> {
      BindThread({});
      const int rows = batch.rows.rows();
      PITH_RETURN_IF_ERROR(CheckRoom(ShapeOf(batch.rows, rows - 1, rows)));
      const c10::AutoGradMode gradients(true);
      TokenGradients results{.logits = {.labels = config_.predicts_next
                                                      ? batch.rows.labels
                                                      : model_->weights.labels()}};
      for (int first = 0, end = 0; first < rows; first = end) {
        ++end;
        while (end < rows && FitsKeptMemory(ShapeOf(batch.rows, first, end + 1))) ++end;
        const cpu::WorkspaceShape shape = ShapeOf(batch.rows, first, end);
        std::unique_ptr<cpu::Buffer> memory = ExchangeKeptMemory(nullptr);
        if (memory == nullptr) memory = std::make_unique<cpu::Buffer>();
        RunGroup(SomeRows(batch, first, end), shape, *memory, results);
        if (FitsKeptMemory(shape)) ExchangeKeptMemory(std::move(memory));
      }
      return results;
    });
  }

 private:
  cpu::WorkspaceShape ShapeOf(const schedule::Batch& batch, int first, int end) const {
    return {.rows = end - first,
            .tokens = batch.row_starts[end] - batch.row_starts[first],
            .longest = cpu::MostKeys(batch, first, end),
            .threads = options_.threads > 0 ? options_.threads : at::get_num_threads(),
            .max_record_bytes = options_.max_record_bytes};
  }

  bool FitsKeptMemory(const cpu::WorkspaceShape& shape) const {
    return cpu::GradientWorkspace::Bytes(config_, shape) <= options_.kept_bytes;
  }

  std::unique_ptr<cpu::Buffer> ExchangeKeptMemory(std::unique_ptr<cpu::Buffer> memory) const {
    const std::lock_guard lock(mutex_);
    return std::exchange(kept_memory_, std::move(memory));
  }

  absl::Status CheckRoom(const cpu::WorkspaceShape& row) const {
    if (FitsKeptMemory(row)) return absl::OkStatus();
    // About as many tensors as LibTorch holds at one time, for the embeddings and the head.
    constexpr double kTensors = 12;
    const double needed = static_cast<double>(cpu::GradientWorkspace::Bytes(config_, row)) +
                          kTensors * row.tokens * config_.hidden * sizeof(float);
    return CheckRoomForGradients(needed, row.tokens);
  }

  void RunGroup(const GradientBatch& batch, const cpu::WorkspaceShape& shape, cpu::Buffer& memory,
                TokenGradients& results) const {
    const schedule::Batch& rows = batch.rows;
    const auto tokens_of = [&](int row, const at::Tensor& all) {
      return all.narrow(0, rows.row_starts[row], rows.length(row));
    };
    const BatchTables tables(config_, rows);
    const cpu::GradientPass pass(model_->encoder, kernels_, batch, tables.tables(), shape, memory);
    // Each is overwritten with its gradient.
    const at::Tensor embeddings = at::empty({shape.tokens, config_.hidden});
    const at::Tensor output =
        at::empty({config_.outputs_every_token() ? shape.tokens : shape.rows, config_.hidden});

    std::vector<RowEnds> ends;
    ends.reserve(shape.rows);
    for (int row = 0; row < shape.rows; ++row) {
      ends.emplace_back(*model_, SomeRows(batch, row, row + 1));
      tokens_of(row, embeddings).copy_(ends[row].embeddings());
    }
    pass.Forward(embeddings.const_data_ptr<float>(), output.data_ptr<float>());
    for (int row = 0; row < shape.rows; ++row) {
      const at::Tensor own =
          config_.outputs_every_token() ? tokens_of(row, output) : output.narrow(0, row, 1);
      own.copy_(ends[row].RunHead(own));
    }
    const cpu::GradientPass::Gradients in_layers =
        pass.Backward(output.const_data_ptr<float>(), embeddings.data_ptr<float>());
    const at::Tensor d_keep = at::tensor(in_layers.keep);
    const at::Tensor d_attention = at::tensor(in_layers.attention);
    for (int row = 0; row < shape.rows; ++row) {
      ends[row].Finish(tokens_of(row, embeddings), tokens_of(row, d_keep),
                       tokens_of(row, d_attention), results);
    }
  }

  const std::shared_ptr<const CpuModel> model_;
  const Config& config_;
  const cpu::GradientKernels& kernels_;
  const CpuGradientOptions options_;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<cpu::Buffer> kept_memory_;  // Null while a batch has it.
};

}  // namespace

std::shared_ptr<const schedule::GradientBackend> MakeCpuGradientBackend(
    const CpuBackend& own, const CpuGradientOptions& options) {
  return std::make_shared<KernelGradients>(own.model, options);
}

}  // namespace pith::model
