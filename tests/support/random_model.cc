#include "tests/support/random_model.h"

#include <cmath>
#include <stdexcept>

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/randn.h>
#include <nlohmann/json.hpp>

#include "core/model/weights.h"

namespace pith::testing {

RandomModel::RandomModel(const model::Family& family, const Shape& shape) {
  const model::ConfigKeys& keys = family.keys;
  const nlohmann::json config = {
      {"model_type", family.model_type},
      {"vocab_size", shape.vocabulary},
      {"max_position_embeddings", family.positions_follow_padding ? 514 : 512},
      {keys.hidden, shape.hidden},
      {keys.layers, shape.layers},
      {keys.heads, shape.heads},
      {keys.intermediate, 4 * shape.hidden}};
  folder_.Write("config.json", config.dump());
  config_ = model::ReadConfig(folder_.path()).value();
  config_.predicts_tokens = shape.predicts_tokens;
  const int labels = shape.predicts_tokens ? shape.vocabulary : 3;

  const at::Generator generator = at::detail::createCPUGenerator(0);
  model::Weights weights;
  for (const model::Parameter& parameter : model::ListParameters(config_, labels, weights)) {
    const std::vector<std::int64_t> stacked = parameter.stacked_shape();
    const bool is_matrix = stacked.size() == 2;
    const bool is_norm_weight = !is_matrix && parameter.names.front().ends_with("weight");
    *parameter.tensor = at::randn(stacked, generator)
                            .mul(is_matrix ? 1 / std::sqrt(stacked.back()) : 0.1)
                            .add(is_norm_weight ? 1 : 0);
  }
  const std::filesystem::path path = folder_.path() / "model.safetensors";
  if (const absl::Status status = model::SaveWeights(config_, weights, path); !status.ok()) {
    throw std::runtime_error(status.ToString());
  }
  file_ = checkpoint::OpenWeights(folder_.path()).value();
}

}  // namespace pith::testing
