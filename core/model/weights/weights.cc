#include "core/model/weights/weights.h"

#include <map>
#include <optional>
#include <utility>

#include <ATen/ops/addmm.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "core/base/error.h"
#include "core/checkpoint/safetensors_writer.h"
#include "core/model/device/torch_support.h"

namespace pith::model {
namespace {

using checkpoint::StoredWeights;
using checkpoint::TensorInfo;

// Also tries the older spellings of LayerNorm, and the names of a base model, which lack the
// prefix.
const TensorInfo* Find(const Config& config, const StoredWeights& file, const std::string& name) {
  const std::string old_name = absl::StrReplaceAll(
      name, {{"LayerNorm.weight", "LayerNorm.gamma"}, {"LayerNorm.bias", "LayerNorm.beta"}});
  const std::string_view prefix = config.family->prefix;
  for (const std::string_view spelling : {std::string_view(name), std::string_view(old_name)}) {
    auto found = file.tensors().find(spelling);
    if (found == file.tensors().end() && spelling.starts_with(prefix)) {
      found = file.tensors().find(spelling.substr(prefix.size()));
    }
    if (found != file.tensors().end()) return &found->second;
  }
  return nullptr;
}

absl::Status Mismatch(const std::filesystem::path& file, std::string_view cause) {
  return Error(
      absl::StatusCode::kDataLoss, "CHECKPOINT_INCONSISTENT",
      Cat(Quote(file.string()), " ", cause, ". Save the model again with save_pretrained."));
}

std::optional<c10::ScalarType> TypeOf(const TensorInfo& tensor) {
  const std::map<std::string, c10::ScalarType> kTypes = {
      {"F64", at::kDouble}, {"F32", at::kFloat}, {"F16", at::kHalf}, {"BF16", at::kBFloat16}};
  const auto type = kTypes.find(tensor.dtype);
  return type == kTypes.end() ? std::nullopt : std::optional(type->second);
}

absl::Status HeadNotSaved(const StoredWeights& file, const std::string& name) {
  return Error(absl::StatusCode::kFailedPrecondition, "MODEL_HAS_NO_HEAD",
               Cat("Neither ", Quote(file.adapter()->path.string()), " nor its base holds ", name,
                   ", so PEFT would draw that part of the head at random. Train the adapter with "
                   "that module in modules_to_save."));
}

absl::Status CheckType(const StoredWeights& file, const TensorInfo& info, const std::string& name) {
  if (TypeOf(info)) return absl::OkStatus();
  return Mismatch(file.PathOf(info),
                  Cat("holds ", name, " as ", info.dtype, " instead of F32, F16 or BF16"));
}

absl::Status CheckFinite(const at::Tensor& tensor, const std::filesystem::path& file,
                         const std::string& name) {
  // The sum is finite only if every value is, and needs no tensor of flags.
  if (tensor.sum(at::kFloat).isfinite().item<bool>()) return absl::OkStatus();
  return Mismatch(file, Cat("holds NaN or infinite values in ", name));
}

// In the type that it is stored in.
absl::StatusOr<at::Tensor> ReadTensor(const StoredWeights& file, const TensorInfo& info,
                                      const std::string& name) {
  PITH_RETURN_IF_ERROR(CheckType(file, info, name));
  at::Tensor tensor = at::empty(info.shape, *TypeOf(info));
  PITH_RETURN_IF_ERROR(file.Read(info, BytesOf(tensor)));
  PITH_RETURN_IF_ERROR(CheckFinite(tensor, file.PathOf(info), name));
  return tensor;
}

// `tensor` with any update that an adapter has for `name`. FitToAdapter() has checked the shapes.
absl::StatusOr<at::Tensor> WithUpdate(const StoredWeights& file, const std::string& name,
                                      const at::Tensor& tensor) {
  const checkpoint::Adapter* adapter = file.adapter();
  if (adapter == nullptr || !adapter->updates.contains(name)) return tensor;
  const checkpoint::LowRankUpdate& update = adapter->updates.at(name);
  PITH_ASSIGN_OR_RETURN(at::Tensor up, ReadTensor(file, *update.up, name));
  // Scaled first, so that a scale beyond float32 overflows instead of throwing.
  up = up.to(at::kDouble).mul(adapter->config.ScaleOf(update.module)).to(at::kFloat);
  at::Tensor merged = tensor.to(at::kFloat);
  if (update.down) {
    PITH_ASSIGN_OR_RETURN(at::Tensor down, ReadTensor(file, *update.down, name));
    down = down.to(at::kFloat);
    merged = update.transposed ? at::addmm(merged, down.t(), up.t()) : at::addmm(merged, up, down);
  } else {
    merged = merged.add(up);
  }
  PITH_RETURN_IF_ERROR(CheckFinite(merged, adapter->path, name));
  return merged.contiguous();
}

// ListParameters(), under the names that `file` has where a language model's are tied. An output
// layer that is only the word embeddings is left out.
absl::StatusOr<std::vector<Parameter>> ListStored(const Config& config, const StoredWeights& file,
                                                  Weights& weights) {
  PITH_ASSIGN_OR_RETURN(const int labels, CountLabels(config, file));
  std::vector<Parameter> stored;
  for (Parameter& parameter : ListParameters(config, labels, weights)) {
    if (config.is_language_model() && !IsStored(config, file, parameter)) {
      if (parameter.tensor == &weights.classifier.weight && config.tied_words) continue;
      if (parameter.tensor == &weights.classifier.bias) {
        parameter.names = {Cat(config.token_head.tied_bias)};
      }
      const std::string decoder = Cat(config.token_head.decoder, ".weight");
      if (parameter.tensor == &weights.words && config.tied_words &&
          file.tensors().contains(decoder)) {
        parameter.names = {decoder};
      }
    }
    stored.push_back(std::move(parameter));
  }
  return stored;
}

}  // namespace

absl::StatusOr<int> CountLabels(const Config& config, const StoredWeights& file) {
  if (config.predicts_next) return config.vocabulary;
  if (config.predicts_tokens) {
    const std::string transform = Cat(config.token_head.transform, ".weight");
    if (Find(config, file, transform) != nullptr) return config.vocabulary;
    return Error(absl::StatusCode::kFailedPrecondition, "MODEL_HAS_NO_HEAD",
                 "The checkpoint has no head for predicting masked tokens. Use a pretrained model "
                 "that was not fine-tuned, such as distilbert/distilbert-base-uncased. Of ELECTRA, "
                 "use the generator; of DeBERTa, one trained as an AutoModelForMaskedLM.");
  }
  const std::string name = Cat(config.family->classifier, ".weight");
  const TensorInfo* head = Find(config, file, name);
  if (head == nullptr && file.adapter() != nullptr) return HeadNotSaved(file, name);
  if (head == nullptr || config.is_for_other_task()) return NoClassifierHead(config);
  if (head->shape.size() != 2 || head->shape[0] < 1 || head->shape[1] != config.hidden) {
    return Mismatch(file.PathOf(*head),
                    Cat("holds ", name, " with a shape other than [labels, ", config.hidden, "]"));
  }
  if (!config.labels.empty() && std::ssize(config.labels) != head->shape[0]) {
    return Mismatch(file.PathOf(*head),
                    Cat("has a head with ", head->shape[0],
                        " outputs but id2label in config.json names ", config.labels.size()));
  }
  return static_cast<int>(head->shape[0]);
}

bool IsStored(const Config& config, const StoredWeights& file, const Parameter& parameter) {
  return Find(config, file, parameter.names.front()) != nullptr;
}

absl::Status CheckStored(const Config& config, const StoredWeights& file,
                         const Parameter& parameter) {
  for (std::size_t part = 0; part < parameter.names.size(); ++part) {
    const std::string& name = parameter.names[part];
    const std::vector<std::int64_t> shape = parameter.ShapeOf(part);
    const TensorInfo* info = Find(config, file, name);
    if (info == nullptr && parameter.in_head && file.adapter() != nullptr) {
      return HeadNotSaved(file, name);
    }
    if (info == nullptr)
      return Mismatch(file.path(), Cat("lacks ", name, ", which config.json calls for"));
    if (info->shape != shape) {
      return Mismatch(
          file.PathOf(*info),
          Cat("holds ", name, " with shape [", Printable(absl::StrJoin(info->shape, ", "), 100),
              "] but config.json calls for [", absl::StrJoin(shape, ", "), "]"));
    }
    PITH_RETURN_IF_ERROR(CheckType(file, *info, name));
  }
  return absl::OkStatus();
}

absl::StatusOr<at::Tensor> ReadParameter(const Config& config, const StoredWeights& file,
                                         const Parameter& parameter, c10::ScalarType dtype) {
  PITH_RETURN_IF_ERROR(CheckStored(config, file, parameter));
  std::vector<at::Tensor> parts;
  for (const std::string& name : parameter.names) {
    PITH_ASSIGN_OR_RETURN(at::Tensor part, ReadTensor(file, *Find(config, file, name), name));
    PITH_ASSIGN_OR_RETURN(part, WithUpdate(file, name, part));
    parts.push_back(part.to(dtype));
  }
  return parts.size() == 1 ? parts.front() : at::cat(parts);
}

absl::Status CheckAllStored(const Config& config, const StoredWeights& file) {
  Weights unread;
  PITH_ASSIGN_OR_RETURN(const std::vector<Parameter> stored, ListStored(config, file, unread));
  for (const Parameter& parameter : stored) {
    PITH_RETURN_IF_ERROR(CheckStored(config, file, parameter));
  }
  return absl::OkStatus();
}

absl::StatusOr<Weights> LoadWeights(const Config& config, const StoredWeights& file,
                                    c10::Device device, c10::ScalarType dtype) {
  Weights weights;
  PITH_ASSIGN_OR_RETURN(const std::vector<Parameter> stored, ListStored(config, file, weights));
  for (const Parameter& parameter : stored) {
    PITH_ASSIGN_OR_RETURN(
        const at::Tensor tensor,
        ReadParameter(config, file, parameter, parameter.always_float32 ? at::kFloat : dtype));
    *parameter.tensor = tensor.to(device);  // A blocking copy, so it is ready for every stream.
  }
  at::Tensor& output = weights.classifier.weight;
  // Some files hold a tied matrix twice.
  const bool repeated = output.defined() && config.predicts_next && device.is_cpu() &&
                        dtype == at::kFloat && output.equal(weights.words);
  if (!output.defined() || repeated) output = weights.words.to(at::kFloat);
  return weights;
}

absl::Status SaveWeights(const Config& config, Weights weights, const std::filesystem::path& path) {
  const int labels = weights.labels();
  std::vector<checkpoint::TensorData> tensors;
  for (const Parameter& parameter : ListParameters(config, labels, weights)) {
    at::Tensor& whole = *parameter.tensor;
    whole = whole.detach().to(c10::kCPU, at::kFloat).contiguous();
    const char* data = static_cast<const char*>(whole.const_data_ptr());
    for (std::size_t part = 0; part < parameter.names.size(); ++part) {
      const std::vector<std::int64_t> shape = parameter.ShapeOf(part);
      const std::size_t bytes = whole.nbytes() / whole.size(0) * shape.front();
      tensors.push_back({parameter.names[part], "F32", shape, {data, bytes}});
      data += bytes;
    }
  }
  return checkpoint::WriteSafetensors(path, tensors);
}

}  // namespace pith::model
