#include "tests/support/random_model.h"

#include <array>
#include <cmath>
#include <stdexcept>

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/randn.h>
#include <nlohmann/json.hpp>

#include "core/model/weights/weights.h"

namespace pith::testing {

std::span<const ModelVariant> ModelVariants() {
  static constexpr auto kVariants = std::to_array<ModelVariant>(
      {{"Bert", "bert"},
       {"DistilBert", "distilbert"},
       {"Roberta", "roberta"},
       {"XlmRoberta", "xlm-roberta"},
       {"Camembert", "camembert"},
       {"Electra", "electra", R"({"embedding_size": 24})"},
       {"Deberta", "deberta-v2",
        R"({"relative_attention": true, "pos_att_type": "p2c|c2p", "share_att_key": true,
            "position_buckets": 40, "max_relative_positions": 64, "norm_rel_ebd": "layer_norm",
            "position_biased_input": false})"},
       {"DebertaWithOwnProjections", "deberta-v2",
        R"({"relative_attention": true, "pos_att_type": ["p2c"], "max_relative_positions": 21,
            "type_vocab_size": 2})"},
       {"DebertaWithConvolution", "deberta-v2",
        R"({"relative_attention": true, "pos_att_type": ["c2p"], "max_relative_positions": 9,
            "conv_kernel_size": 3})"},
       // With no position vector to add, the first norm meets a zero word embedding as it is, and
       // magnifies the rounding of its gradient by 1 / sqrt(norm_eps): 316 by default.
       {"ModernBert", "modernbert",
        R"({"local_attention": 4, "global_attn_every_n_layers": 2, "norm_eps": 0.01})"},
       {"ModernBertWithMeanAndBiases", "modernbert",
        R"({"local_attention": 2, "classifier_pooling": "mean", "attention_bias": true,
            "mlp_bias": true, "norm_bias": true, "classifier_bias": true, "norm_eps": 0.01})"},
       {"Llama", "llama",
        R"({"attention_bias": true, "mlp_bias": true, "rms_norm_eps": 0.01,
            "rope_scaling": {"rope_type": "yarn", "factor": 4.0}})"},
       {"Qwen2", "qwen2", R"({"num_key_value_heads": 1, "rms_norm_eps": 0.01})"},
       {"Qwen3", "qwen3", R"({"num_key_value_heads": 2, "head_dim": 24, "rms_norm_eps": 0.01})"}});
  return kVariants;
}

RandomModel::RandomModel(const model::Family& family, const Shape& shape)
    : RandomModel(ModelVariant{.model_type = family.model_type}, shape) {}

RandomModel::RandomModel(const ModelVariant& variant, const Shape& shape) {
  const model::Family& family = *model::FindFamily(variant.model_type);
  const model::ConfigKeys& keys = family.keys;
  nlohmann::json config = {{"model_type", family.model_type},
                           {"vocab_size", shape.vocabulary},
                           {"max_position_embeddings", family.prefix == "roberta." ? 514 : 512},
                           {keys.hidden, shape.hidden},
                           {keys.layers, shape.layers},
                           {keys.heads, shape.heads},
                           {keys.intermediate, 4 * shape.hidden}};
  if (family.is_decoder) config["num_key_value_heads"] = shape.heads;
  config.update(nlohmann::json::parse(variant.settings));
  folder_.Write("config.json", config.dump());
  config_ = model::ReadConfig(folder_.path()).value();
  (config_.causal ? config_.predicts_next : config_.predicts_tokens) = shape.predicts_tokens;
  const int labels = shape.predicts_tokens ? shape.vocabulary : 3;

  const at::Generator generator = at::detail::createCPUGenerator(0);
  model::Weights weights;
  for (const model::Parameter& parameter : model::ListParameters(config_, labels, weights)) {
    const std::vector<std::int64_t> stacked = parameter.stacked_shape();
    const bool is_matrix = stacked.size() > 1;
    const bool is_norm_weight = !is_matrix && parameter.names.front().ends_with("weight");
    *parameter.tensor = at::randn(stacked, generator)
                            .mul(is_matrix ? 1 / std::sqrt(stacked[1]) : 0.1)
                            .add(is_norm_weight ? 1 : 0);
  }
  // A decoder has no norm to bring its embeddings to the size of what its layers add to them.
  if (config_.causal && !shape.predicts_tokens) weights.words.mul_(std::sqrt(config_.hidden));
  const std::filesystem::path path = folder_.path() / "model.safetensors";
  if (const absl::Status status = model::SaveWeights(config_, weights, path); !status.ok()) {
    throw std::runtime_error(status.ToString());
  }
  file_ = checkpoint::OpenWeights(folder_.path()).value();
}

}  // namespace pith::testing
