#include "core/model/weights/adapter_fit.h"

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/error.h"
#include "core/model/weights/weights.h"

namespace pith::model {
namespace {

using checkpoint::Adapter;
using TensorShape = std::vector<std::int64_t>;

absl::Status AdapterMismatch(const Adapter& adapter, std::string_view cause) {
  return Error(absl::StatusCode::kDataLoss, "CHECKPOINT_INCONSISTENT",
               Cat(Quote(adapter.path.string()), " ", cause,
                   ". Check that the adapter's two files are from one save, and that "
                   "base_model_name_or_path is the model that it was trained on."));
}

// Unset unless `tensors` has a matrix of that name, of a likely height.
std::optional<int> RowsOf(const checkpoint::TensorMap& tensors, const std::string& name) {
  constexpr std::int64_t kMaxRows = 1 << 24;
  const auto found = tensors.find(name);
  if (found == tensors.end()) return std::nullopt;
  const TensorShape& shape = found->second.shape;
  if (shape.size() != 2 || shape[0] < 1 || shape[0] > kMaxRows) return std::nullopt;
  return static_cast<int>(shape[0]);
}

// The tensors that an adapter may change.
std::map<std::string, TensorShape> ShapesByName(const Config& config, int labels) {
  std::map<std::string, TensorShape> shapes;
  Weights unread;
  for (const Parameter& parameter : ListParameters(config, labels, unread)) {
    // PEFT can change one of these without the other, to which it is tied.
    if ((config.predicts_tokens || (config.predicts_next && config.tied_words)) &&
        (parameter.tensor == &unread.words || parameter.tensor == &unread.classifier.weight)) {
      continue;
    }
    for (std::size_t part = 0; part < parameter.names.size(); ++part) {
      shapes[parameter.names[part]] = parameter.ShapeOf(part);
    }
  }
  return shapes;
}

absl::Status CheckUpdate(const Adapter& adapter, const checkpoint::LowRankUpdate& update,
                         const TensorShape& shape) {
  if (!adapter.config.Targets(update.module)) {
    return AdapterMismatch(adapter, Cat("changes ", update.module,
                                        ", which target_modules, exclude_modules or "
                                        "layers_to_transform in adapter_config.json leaves out"));
  }
  if (shape.size() > 2) {
    return checkpoint::UnsupportedAdapter(adapter.path,
                                          Cat("changes the convolution ", update.module));
  }
  const double rank = adapter.config.rank.Of(update.module);
  bool fits = update.up && !update.up->shape.empty() && rank >= 1;
  if (fits && shape.size() == 1) {
    fits = !update.down && update.up->shape == shape;
  } else if (fits) {
    const std::int64_t inner = update.up->shape.back();
    const std::int64_t outputs = shape[update.transposed ? 1 : 0];
    const std::int64_t inputs = shape[update.transposed ? 0 : 1];
    fits = update.down && static_cast<double>(inner) == rank &&
           update.up->shape == TensorShape{outputs, inner} &&
           update.down->shape == TensorShape{inner, inputs};
  }
  if (fits) return absl::OkStatus();
  return AdapterMismatch(adapter, Cat("lacks a pair of matrices of rank ", rank, " that fit ",
                                      update.module, " of the base"));
}

}  // namespace

absl::Status FitToAdapter(const checkpoint::StoredWeights& file, bool own_config, Config& config) {
  const Adapter& adapter = *file.adapter();
  const Family& family = *config.family;
  if (adapter.config.for_causal_model && !config.causal) {
    return checkpoint::UnsupportedAdapter(
        adapter.path, Cat("has the task_type CAUSAL_LM, but its base is a ", family.model_type));
  }
  // PEFT saves the embeddings whole once tokens have been added.
  config.vocabulary =
      RowsOf(adapter.replacements, Cat(family.prefix, family.encoder.words, ".weight"))
          .value_or(config.vocabulary);
  const std::string head = Cat(family.classifier, ".weight");
  if (const std::optional<int> labels = RowsOf(adapter.replacements, head)) {
    config.architecture = family.architecture;
    // These described the head that was replaced.
    if (!own_config && !config.labels.empty() && std::ssize(config.labels) != *labels) {
      config.labels.clear();
      config.problem_type.clear();
    }
  }

  const int labels =
      config.is_language_model() ? config.vocabulary : RowsOf(file.tensors(), head).value_or(1);
  const std::map<std::string, TensorShape> shapes = ShapesByName(config, labels);
  const auto no_place = [&](const std::string& name) {
    return checkpoint::UnsupportedAdapter(
        adapter.path,
        Cat("changes ", Quote(name), ", for which Pith has no place in a ", family.model_type,
            config.is_language_model() ? " language model" : " classifier"));
  };
  for (const auto& [name, tensor] : adapter.replacements) {
    if (!shapes.contains(name)) return no_place(name);
  }
  for (const auto& [name, update] : adapter.updates) {
    if (!shapes.contains(name)) return no_place(name);
    PITH_RETURN_IF_ERROR(CheckUpdate(adapter, update, shapes.at(name)));
  }
  return absl::OkStatus();
}

}  // namespace pith::model
