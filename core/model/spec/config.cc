#include "core/model/spec/config.h"

#include <algorithm>
#include <set>

#include <absl/strings/str_join.h>

#include "core/base/json.h"
#include "core/model/spec/config_file.h"

namespace pith::model {
namespace {

absl::StatusOr<const Family*> ReadFamily(ConfigFile& file) {
  const auto model_type = file.Get<std::string>("model_type", "");
  PITH_RETURN_IF_ERROR(file.status());
  if (const Family* family = FindFamily(model_type)) return family;
  std::vector<std::string> supported;
  for (const Family& family : Families()) supported.emplace_back(family.model_type);
  return Error(absl::StatusCode::kFailedPrecondition, "MODEL_UNSUPPORTED",
               Cat("config.json has model_type ", Quote(model_type),
                   ", which Pith cannot run. Use a model of a supported type: ",
                   absl::StrJoin(supported, ", "), "."));
}

void ReadShape(ConfigFile& file, Config& config) {
  ConfigKeys keys = config.family->keys;
  // transformers takes BERT's names for these too, and they outrank a family's own.
  if (!file.Find("hidden_size").is_null()) keys.hidden = "hidden_size";
  if (!file.Find("num_hidden_layers").is_null()) keys.layers = "num_hidden_layers";
  if (!file.Find("num_attention_heads").is_null()) keys.heads = "num_attention_heads";
  config.vocabulary = file.Integer("vocab_size", 1, 1 << 24);
  config.embedding = config.hidden = file.Integer(keys.hidden, 1, ConfigFile::kMaxSize);
  config.layers = file.Integer(keys.layers, 1, 1000);
  config.heads = file.Integer(keys.heads, 1, config.hidden);
  config.intermediate = file.Integer(keys.intermediate, 1, ConfigFile::kMaxSize);
  if (!keys.type_vocabulary.empty()) {
    config.type_vocabulary = file.Integer(keys.type_vocabulary, 1, 1000, 2);
  }
  if (config.hidden % config.heads != 0 && !config.causal) {
    file.Malformed(keys.hidden, Cat("is not a multiple of ", keys.heads, "."));
  }
}

std::vector<std::string> ReadLabels(ConfigFile& file) {
  const nlohmann::json& names = file.Find("id2label");
  std::vector<std::string> labels;
  for (std::size_t index = 0; index < names.size(); ++index) {
    const auto name = names.find(Cat(index));
    if (name == names.end()) {
      file.Malformed("id2label", Cat("has no entry for label ", index, "."));
      break;
    }
    labels.push_back(name->is_string() ? name->get<std::string>() : name->dump());
  }
  return labels;
}

absl::StatusOr<Config> ReadSettings(ConfigFile file) {
  PITH_ASSIGN_OR_RETURN(const Family* family, ReadFamily(file));
  Config config{.family = family,
                .positions = 512,
                .causal = family->is_decoder,
                .pooler_activation = family->pooler_activation,
                .token_head = family->token_head};
  if (!config.causal) file.Require("is_decoder", false);
  file.Require("pruned_heads", nlohmann::json::object());
  file.Require("quantization_config", nullptr);
  ReadShape(file, config);
  config.activation = file.ActivationOf(family->keys.activation, config.causal ? "silu" : "gelu");
  config.norm_epsilon = file.Get(family->keys.norm_epsilon, 1e-12);
  if (family->read_variant != nullptr) family->read_variant(file, config);

  if (config.position_embeddings) file.Require("position_embedding_type", "absolute");
  constexpr int kShortestPair = 6;
  config.positions = file.Integer("max_position_embeddings", config.first_position + kShortestPair,
                                  ConfigFile::kMaxSize, config.positions);
  // A row is one batch, which cannot be interrupted, and its time grows with its length squared.
  constexpr int kMostDecoderPositions = 8192;
  if (config.causal) config.positions = std::min(config.positions, kMostDecoderPositions);
  config.tied_words = config.causal ? file.Get("tie_word_embeddings", false)
                                    : file.Find("tie_word_embeddings") != false;
  config.labels = ReadLabels(file);
  config.problem_type = file.Get<std::string>("problem_type", "");
  const auto architectures = file.Get<std::vector<std::string>>("architectures", {});
  if (!architectures.empty()) config.architecture = architectures.front();
  PITH_RETURN_IF_ERROR(file.status());
  return config;
}

}  // namespace

Steps Config::steps() const {
  Steps used;
  if (pre_norm) used.Add(Step::kPreNorm);
  if (gated) used.Add(Step::kGate);
  if (rotates()) used.Add(Step::kRotary);
  if (scores_distances()) used.Add(Step::kDistances);
  if (score_terms != 1 || rotary.score_gain != 1) used.Add(Step::kScoreScale);
  if (convolution.width > 0) used.Add(Step::kConvolution);
  if (causal) used.Add(Step::kCausal);
  if (key_group > 1 || query_width() != hidden) used.Add(Step::kGroupedKeys);
  if (rms_norm) used.Add(Step::kRmsNorm);
  if (head_norms) used.Add(Step::kHeadNorms);
  return used;
}

std::vector<std::string> Config::LabelNames(int count) const {
  std::vector<std::string> names = labels;
  while (std::ssize(names) < count) names.push_back(Cat("LABEL_", names.size()));
  std::set<std::string> taken;
  for (int index = 0; index < count; ++index) {
    while (!taken.insert(names[index]).second) names[index] += Cat("_", index);
  }
  return names;
}

absl::StatusOr<Config> ReadConfig(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / "config.json";
  return InterpretJsonFile(
      path, [&](const nlohmann::json& root) { return ReadSettings(ConfigFile(path, root)); });
}

absl::Status NoClassifierHead(const Config& config) {
  return Error(
      absl::StatusCode::kFailedPrecondition, "MODEL_HAS_NO_HEAD",
      Cat("The checkpoint has no head for classifying whole texts",
          config.architecture.empty() ? "" : Cat(" (it is a ", Quote(config.architecture), ")"),
          ". Train it first, as an AutoModelForSequenceClassification, or use a "
          "fine-tuned classifier."));
}

}  // namespace pith::model
