#include "core/model/gradient_backend.h"

#include <mutex>
#include <optional>
#include <utility>

#include <ATen/ops/tensor.h>
#include <c10/core/GradMode.h>

#include "core/model/device_batch.h"
#include "core/model/layers.h"
#include "core/model/masked_forward.h"
#include "core/model/torch_support.h"

namespace pith::model {
namespace {

using schedule::GradientBatch;
using schedule::TokenGradients;

// The derivatives of each row's log-odds in its logits.
std::vector<float> Slopes(const explain::Logits& logits, const GradientBatch& batch) {
  std::vector<float> slopes;
  for (int row = 0; row < logits.rows(); ++row) {
    const auto [head, target] = batch.objectives[row];
    std::vector<float> others(logits.row(row).begin(), logits.row(row).end());
    others[target] = -std::numeric_limits<float>::infinity();
    const std::vector<double> shares = head == explain::Head::kSoftmax
                                           ? explain::Probabilities(head, others)
                                           : std::vector<double>(others.size(), 0);
    for (int label = 0; label < logits.labels; ++label) {
      slopes.push_back(label == target ? 1 : static_cast<float>(-shares[label]));
    }
  }
  return slopes;
}

class MaskedGradients final : public schedule::GradientBackend {
 public:
  MaskedGradients(Config config, std::function<Weights()> weights, Device device)
      : config_(std::move(config)), make_weights_(std::move(weights)), device_(device) {}

  absl::StatusOr<TokenGradients> Differentiate(const GradientBatch& batch) const override {
    PITH_RETURN_IF_ERROR(CheckIndexes(config_, batch.rows));
    PITH_RETURN_IF_ERROR(CheckIndexes(config_, {.ids = batch.origin_ids}));
    PITH_RETURN_IF_ERROR(CheckRoomForScores(config_, batch.rows, device_, /*backward=*/true));
    return CatchTorchErrors([&]() -> absl::StatusOr<TokenGradients> {
      BindThread(device_);
      const c10::AutoGradMode gradients(true);
      return Run(GetWeights(), batch);
    });
  }

 private:
  const Weights& GetWeights() const {
    const std::lock_guard lock(mutex_);
    if (!weights_) {
      Weights weights = make_weights_();
      for (const Parameter& parameter : ListParameters(config_, 1, weights)) {
        *parameter.tensor = parameter.tensor->to(at::kFloat);
      }
      Synchronize(device_);  // Other streams will read them.
      weights_ = std::move(weights);
    }
    return *weights_;
  }

  TokenGradients Run(const Weights& weights, const GradientBatch& batch) const {
    const auto upload = [&](const auto& list) { return at::tensor(list).to(TorchDevice(device_)); };
    const auto download = [&](const at::Tensor& matrix) {
      return Download(matrix.detach().contiguous(), device_);
    };
    const DeviceBatch lists = Upload(batch.rows, device_);
    const at::Tensor keep = upload(batch.keep).requires_grad_();
    const at::Tensor along = upload(batch.along).unsqueeze(1).requires_grad_();
    const at::Tensor words =
        LookUpWords(weights, upload(batch.origin_ids)).lerp(LookUpWords(weights, lists.ids), along);
    const at::Tensor logits =
        MaskedForward(config_, weights, batch.rows,
                      {words, lists.type_ids, lists.positions, keep, upload(batch.units)});

    TokenGradients result{.logits = download(logits)};
    logits.backward(upload(Slopes(result.logits, batch)).view_as(logits));
    result.keep = download(keep.grad().unsqueeze(1)).values;
    result.along = download(along.grad()).values;
    return result;
  }

  const Config config_;
  const std::function<Weights()> make_weights_;
  const Device device_;
  mutable std::mutex mutex_;
  mutable std::optional<Weights> weights_;
};

}  // namespace

std::shared_ptr<const schedule::GradientBackend> MakeGradientBackend(
    const Config& config, std::function<Weights()> weights, const Device& device) {
  return std::make_shared<MaskedGradients>(config, std::move(weights), device);
}

}  // namespace pith::model
