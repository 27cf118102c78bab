#include "core/train/learner.h"

#include <cmath>
#include <functional>
#include <optional>
#include <utility>

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/autocast_mode.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <absl/cleanup/cleanup.h>
#include <c10/core/GradMode.h>

#include "core/base/random.h"
#include "core/model/device/cuda.h"
#include "core/model/device/torch_support.h"
#include "core/model/device/transfer.h"
#include "core/model/passes/device_batch.h"
#include "core/model/passes/training_ops.h"
#include "core/model/weights/checkpoint.h"
#include "core/train/adamw.h"
#include "core/train/kernel_linear.h"

namespace pith::train {
namespace {

namespace fs = std::filesystem;
using model::Parameter;

absl::Status Diverged() {
  return Error(absl::StatusCode::kAborted, "LOSS_NOT_FINITE",
               "Training diverged: the loss or its gradient became NaN or infinite. Train again "
               "with a lower learning rate, or from another base model.");
}

// Weights, gradients and two moments. Linux would grant more than it has and then kill the server,
// so on the CPU the job is refused beforehand.
absl::Status CheckMemory(const model::Device& device, const std::vector<Parameter>& parameters) {
  std::int64_t needed = 0;
  for (const Parameter& parameter : parameters) {
    needed += 4 * std::int64_t{sizeof(float)} * c10::multiply_integers(parameter.stacked_shape());
  }
  const std::int64_t available = model::AvailableHostBytes();
  if (device.gpu || needed <= available) return absl::OkStatus();
  return Error(absl::StatusCode::kResourceExhausted, "OUT_OF_MEMORY",
               Cat("Training this model needs at least ", FormatBytes(needed), " of memory but ",
                   FormatBytes(available), " is free. Free some, or use a smaller base model."));
}

class TorchLearner final : public Learner {
 public:
  TorchLearner(model::Config config, Options options, model::Device device)
      : config_(std::move(config)),
        options_(std::move(options)),
        device_(device),
        parameters_(model::ListParameters(config_, options_.labels(), weights_)) {}

  // Allocators would otherwise keep the job's memory for as long as the server runs.
  ~TorchLearner() override {
    optimizer_.reset();
    weights_ = {};
    model::ReleaseUnusedMemory(device_);
  }

  absl::Status Initialize(const checkpoint::StoredWeights& base, bool mixed_precision,
                          const OutputScale& scale, bool cpu_kernels) {
    PITH_RETURN_IF_ERROR(CheckMemory(device_, parameters_));
    return OnDevice([&]() -> absl::Status {
      // Three digits are too few for a score.
      bfloat16_ = mixed_precision && options_.head != explain::Head::kRegression &&
                  (!device_.gpu || cuda::HasBfloat16());
      const model::cpu::Kernels* kernels = model::cpu::BestKernels();
      if (kernels != nullptr && cpu_kernels && !device_.gpu && !bfloat16_)
        linear_ = std::bind_front(KernelLinear, std::cref(*kernels));
      generator_ = device_.gpu ? at::detail::getCUDAHooks().getNewGenerator(Where().index())
                               : at::detail::createCPUGenerator();
      const at::Generator head_generator =
          at::detail::createCPUGenerator(Random(options_.seed, {kHead}).Bits());
      NamedTensors named;
      for (const Parameter& parameter : parameters_) {
        PITH_ASSIGN_OR_RETURN(const at::Tensor value,
                              InitialValue(base, parameter, scale, head_generator));
        *parameter.tensor = value.to(Where());
        named.emplace_back(parameter.names.front(), *parameter.tensor);
      }
      optimizer_.emplace(named, options_);
      return absl::OkStatus();
    });
  }

  absl::StatusOr<double> Accumulate(const Chunk& chunk, double divisor,
                                    std::uint64_t dropout_seed) override {
    PITH_RETURN_IF_ERROR(model::CheckIndexes(config_, chunk.batch));
    PITH_RETURN_IF_ERROR(
        model::CheckRoomForScores(config_, chunk.batch, device_, /*backward=*/true));
    return OnDevice([&]() -> absl::StatusOr<double> {
      generator_.set_current_seed(dropout_seed);
      const at::Tensor loss =
          SummedLoss(Forward(chunk, {options_.dropout, generator_}), chunk) / divisor;
      loss.backward();
      const double value = loss.item<double>();
      if (!std::isfinite(value)) return Diverged();
      return value;
    });
  }

  absl::Status Update(std::int64_t step, double learning_rate) override {
    return OnDevice(
        [&] { return optimizer_->Update(step, learning_rate) ? absl::OkStatus() : Diverged(); });
  }

  absl::StatusOr<explain::Logits> Predict(const Chunk& chunk) override {
    PITH_RETURN_IF_ERROR(model::CheckIndexes(config_, chunk.batch));
    PITH_RETURN_IF_ERROR(
        model::CheckRoomForScores(config_, chunk.batch, device_, /*backward=*/false));
    return OnDevice([&]() -> absl::StatusOr<explain::Logits> {
      const c10::NoGradGuard no_gradients;
      const at::Tensor logits = Forward(chunk, {});
      if (!logits.isfinite().all().item<bool>()) return Diverged();
      return model::Download(logits);
    });
  }

  absl::Status SaveModel(const fs::path& path) override {
    return OnDevice([&] { return model::SaveWeights(config_, weights_, path); });
  }

  absl::Status RestoreModel(const fs::path& path) override {
    PITH_ASSIGN_OR_RETURN(const auto file,
                          checkpoint::StoredWeights::Open(path, checkpoint::kOneSafetensorsFile));
    return OnDevice([&]() -> absl::Status {
      for (const Parameter& parameter : parameters_) {
        PITH_ASSIGN_OR_RETURN(const at::Tensor value,
                              model::ReadParameter(config_, *file, parameter, at::kFloat));
        parameter.tensor->detach().copy_(value);
      }
      return absl::OkStatus();
    });
  }

  absl::Status SaveCheckpoint(const fs::path& path, std::string_view note) override {
    return OnDevice([&] { return WriteTensorFile(path, optimizer_->state(), note); });
  }

  absl::StatusOr<std::string> RestoreCheckpoint(const fs::path& path) override {
    return OnDevice([&] { return ReadTensorFile(path, optimizer_->state()); });
  }

 private:
  c10::Device Where() const { return model::TorchDevice(device_); }

  template <typename Work>
  std::invoke_result_t<Work> OnDevice(Work work) const {
    auto result = model::CatchTorchErrors([&] {
      model::BindThread(device_);
      return work();
    });
    // After a failure too, since the next caller may be on another stream.
    absl::Status finished = model::CatchTorchErrors([&] {
      model::Synchronize(device_);
      return absl::OkStatus();
    });
    if (result.ok() && !finished.ok()) return finished;
    return result;
  }

  // New matrices are drawn as transformers draws them; new biases are zero, and a new norm
  // scales by one. A new output layer is then moved to `scale`.
  absl::StatusOr<at::Tensor> InitialValue(const checkpoint::StoredWeights& base,
                                          const Parameter& parameter, const OutputScale& scale,
                                          const at::Generator& generator) const {
    const bool is_output = parameter.tensor == &weights_.classifier.weight ||
                           parameter.tensor == &weights_.classifier.bias;
    const bool is_new = is_output ? !options_.reuse_head
                                  : parameter.in_head && !model::IsStored(config_, base, parameter);
    if (!is_new) return model::ReadParameter(config_, base, parameter, at::kFloat);
    if (parameter.tensor == &weights_.head_norm.weight) return at::ones(parameter.shape);
    constexpr double kDeviation = 0.02;
    const OutputScale start = is_output ? scale : OutputScale();
    return parameter.shape.size() == 1
               ? at::zeros(parameter.shape) + start.mean
               : at::randn(parameter.shape, generator) * (kDeviation * start.deviation);
  }

  // Returns float32 logits.
  at::Tensor Forward(const Chunk& chunk, const model::Dropout& dropout) const {
    // Autocast belongs to the thread, which goes on to serve requests.
    const c10::DeviceType type = Where().type();
    at::autocast::set_autocast_dtype(type, at::kBFloat16);
    at::autocast::set_autocast_enabled(type, bfloat16_);
    const absl::Cleanup restore = [type] {
      at::autocast::set_autocast_enabled(type, false);
      at::autocast::clear_cache();
    };
    return model::MakeTrainingOps(config_, weights_, chunk.batch, Where(), dropout, linear_)
        ->Logits()
        .to(at::kFloat);
  }

  at::Tensor SummedLoss(const at::Tensor& logits, const Chunk& chunk) const {
    at::Tensor gold = at::zeros(logits.sizes());
    auto cells = gold.accessor<float, 2>();
    const bool regression = options_.head == explain::Head::kRegression;
    for (int row = 0; row < chunk.batch.rows(); ++row) {
      if (regression) cells[row][0] = static_cast<float>(chunk.examples[row]->score);
      for (const int label : chunk.examples[row]->labels) cells[row][label] = 1;
    }
    gold = model::ToDevice(gold, Where());
    if (regression) return (logits - gold).square().sum();
    const at::Tensor weights =
        model::ToDevice(at::tensor(options_.class_weights, at::kDouble).to(at::kFloat), Where());
    if (options_.head == explain::Head::kSoftmax)
      return -(logits.log_softmax(1) * gold * weights).sum();
    return at::binary_cross_entropy_with_logits(logits, gold, std::nullopt, weights,
                                                at::Reduction::Sum);
  }

  const model::Config config_;
  const Options options_;
  const model::Device device_;
  model::Weights weights_;
  const std::vector<Parameter> parameters_;
  std::optional<AdamW> optimizer_;
  at::Generator generator_;
  bool bfloat16_ = false;
  model::LinearFunction linear_ = model::Linear;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Learner>> Learner::Create(
    const fs::path& base, const Options& options, const model::Device& device, bool mixed_precision,
    const OutputScale& scale, bool cpu_kernels) {
  PITH_ASSIGN_OR_RETURN(model::Checkpoint opened, model::OpenCheckpoint(base));
  opened.config.predicts_next = false;
  auto learner = std::make_unique<TorchLearner>(opened.config, options, device);
  PITH_RETURN_IF_ERROR(learner->Initialize(*opened.file, mixed_precision, scale, cpu_kernels));
  return learner;
}

}  // namespace pith::train
