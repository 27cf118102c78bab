#include "core/model/serve/gradient_backend.h"

#include <mutex>
#include <optional>
#include <utility>

#include <ATen/ops/cat.h>
#include <ATen/ops/tensor.h>
#include <c10/core/GradMode.h>

#include "core/model/device/torch_support.h"
#include "core/model/device/transfer.h"
#include "core/model/passes/device_batch.h"
#include "core/model/passes/masked_ops.h"
#include "core/model/serve/log_odds.h"

namespace pith::model {
namespace {

using schedule::GradientBatch;
using schedule::TokenGradients;

class MaskedGradients final : public schedule::GradientBackend {
 public:
  MaskedGradients(Config config, std::function<Weights()> weights, Device device,
                  at::ScalarType type)
      : config_(std::move(config)),
        make_weights_(std::move(weights)),
        device_(device),
        type_(type) {}

  absl::StatusOr<TokenGradients> Differentiate(const GradientBatch& batch) const override {
    PITH_RETURN_IF_ERROR(CheckIndexes(config_, batch.rows));
    PITH_RETURN_IF_ERROR(CheckIndexes(config_, {.ids = batch.origin_ids}));
    PITH_RETURN_IF_ERROR(CheckRoom(batch.rows));
    return CatchTorchErrors([&]() -> absl::StatusOr<TokenGradients> {
      BindThread(device_);
      const c10::AutoGradMode gradients(true);
      return Run(GetWeights(), batch);
    });
  }

 private:
  absl::Status CheckRoom(const schedule::Batch& rows) const {
    constexpr int kAlwaysShort = 512;
    const int longest = rows.length(rows.rows() - 1);
    if (device_.gpu || longest <= kAlwaysShort) return absl::OkStatus();
    // About what autograd keeps of a token in each layer, and the scores of a block of queries.
    const double floats = config_.layers * (16.0 * config_.hidden + 4.0 * config_.intermediate) +
                          1024.0 * config_.heads;
    return CheckRoomForGradients(floats * rows.row_starts.back() * sizeof(float), longest);
  }

  const Weights& GetWeights() const {
    const std::lock_guard lock(mutex_);
    if (!weights_) {
      Weights weights = make_weights_();
      for (const Parameter& parameter : ListParameters(config_, 1, weights)) {
        *parameter.tensor = parameter.tensor->to(type_);
      }
      Synchronize(device_);  // Other streams will read them.
      weights_ = std::move(weights);
    }
    return *weights_;
  }

  TokenGradients Run(const Weights& weights, const GradientBatch& batch) const {
    const c10::Device device = TorchDevice(device_);
    const auto upload = [&](const auto& list) { return ToDevice(at::tensor(list), device); };
    const DeviceBatch lists = Upload(config_, batch.rows, device);
    const at::Tensor keep = upload(batch.keep).to(type_).requires_grad_();
    const at::Tensor along = upload(batch.along).to(type_).requires_grad_();
    const at::Tensor attention = keep.new_ones(keep.sizes()).requires_grad_();
    const at::Tensor words = LookUpWords(weights, upload(batch.origin_ids))
                                 .lerp(LookUpWords(weights, lists.ids), along.unsqueeze(1));
    const std::unique_ptr<TorchOps> ops = MakeMaskedOps(
        config_, weights, batch.rows, lists, {words, keep, upload(batch.units), attention});
    const at::Tensor logits = ops->Logits();
    logits.backward(LogOddsSlopes(logits, batch));

    // In one download, which is the batch's only wait.
    const std::vector<float> all =
        ToHost(at::cat({keep.grad(), along.grad(), attention.grad(), logits.detach().flatten()})
                   .to(at::kFloat));
    const auto after_keep = all.begin() + keep.numel();
    const auto after_along = after_keep + along.numel();
    const auto after_attention = after_along + attention.numel();
    return {.logits = {.labels = static_cast<int>(logits.size(1)),
                       .values = {after_attention, all.end()}},
            .keep = {all.begin(), after_keep},
            .along = {after_keep, after_along},
            .attention = {after_along, after_attention}};
  }

  const Config config_;
  const std::function<Weights()> make_weights_;
  const Device device_;
  const at::ScalarType type_;
  mutable std::mutex mutex_;
  mutable std::optional<Weights> weights_;
};

}  // namespace

std::shared_ptr<const schedule::GradientBackend> MakeGradientBackend(
    const Config& config, std::function<Weights()> weights, const Device& device,
    at::ScalarType type) {
  return std::make_shared<MaskedGradients>(config, std::move(weights), device, type);
}

}  // namespace pith::model
