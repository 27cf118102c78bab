#include "tests/support/random_model.h"

#include <cmath>
#include <stdexcept>

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/randn.h>

#include "core/model/weights.h"

namespace pith::testing {

RandomModel::RandomModel(const model::Family& family, const Shape& shape) {
  const int first_position = family.positions_follow_padding ? 2 : 0;
  config_ = {.family = &family,
             .vocabulary = shape.vocabulary,
             .type_vocabulary = family.keys.type_vocabulary.empty() ? 0 : 2,
             .positions = 512 + first_position,
             .first_position = first_position,
             .hidden = shape.hidden,
             .layers = shape.layers,
             .heads = shape.heads,
             .intermediate = 4 * shape.hidden,
             .norm_epsilon = 1e-5};

  const at::Generator generator = at::detail::createCPUGenerator(0);
  model::Weights weights;
  for (const model::Parameter& parameter : model::ListParameters(config_, 3, weights)) {
    std::vector<std::int64_t> stacked = parameter.shape;
    stacked.front() *= std::ssize(parameter.names);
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
  file_ = checkpoint::SafetensorsFile::Open(path).value();
}

}  // namespace pith::testing
