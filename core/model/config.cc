#include "core/model/config.h"

#include <algorithm>
#include <map>
#include <set>

#include <absl/strings/str_join.h>

#include "core/base/json.h"

namespace pith::model {
namespace {

using nlohmann::json;

absl::Status Unsupported(std::string_view message) {
  return Error(absl::StatusCode::kFailedPrecondition, "MODEL_UNSUPPORTED", message);
}

// Reads the settings of one config.json. A setting that is absent or null has transformers'
// default.
class ConfigReader {
 public:
  ConfigReader(const std::filesystem::path& path, const json& root) : path_(path), root_(root) {}

  absl::StatusOr<Config> Read() const {
    Config config;
    PITH_ASSIGN_OR_RETURN(config.family, ReadFamily());
    PITH_RETURN_IF_ERROR(CheckVariant());
    PITH_RETURN_IF_ERROR(ReadShape(config));
    PITH_ASSIGN_OR_RETURN(config.activation, ReadActivation(config.family->keys.activation));
    PITH_ASSIGN_OR_RETURN(config.labels, ReadLabels());
    config.norm_epsilon = Get(config.family->keys.norm_epsilon, 1e-12);
    config.problem_type = Get<std::string>("problem_type", "");
    const auto architectures = Get<std::vector<std::string>>("architectures", {});
    if (!architectures.empty()) config.architecture = architectures.front();
    return config;
  }

 private:
  template <typename T>
  T Get(std::string_view key, const T& fallback) const {
    const auto entry = root_.find(key);
    return entry == root_.end() || entry->is_null() ? fallback : entry->get<T>();
  }

  absl::StatusOr<int> Integer(std::string_view key, int low, int high, int fallback = -1) const {
    const json value = Get<json>(key, fallback);
    if (value.is_number_integer() && value >= low && value <= high) return value.get<int>();
    return MalformedFile(path_, Cat(key, " must be a whole number from ", low, " to ", high, "."));
  }

  absl::StatusOr<const Family*> ReadFamily() const {
    const std::string model_type = Get<std::string>("model_type", "");
    std::vector<std::string> supported;
    for (const Family& family : Families()) {
      if (family.model_type == model_type) return &family;
      supported.emplace_back(family.model_type);
    }
    return Unsupported(Cat("config.json has model_type ", Quote(model_type),
                           ", which Pith cannot run. Use a classifier of a supported type: ",
                           absl::StrJoin(supported, ", "), "."));
  }

  absl::Status CheckVariant() const {
    const json kOrdinary = {{"position_embedding_type", "absolute"},
                            {"is_decoder", false},
                            {"pruned_heads", json::object()},
                            {"quantization_config", nullptr}};
    for (const auto& [key, ordinary] : kOrdinary.items()) {
      if (const json value = Get(key, ordinary); value != ordinary) {
        return Unsupported(Cat("config.json sets ", key, " to ", Printable(value.dump(), 100),
                               ", which Pith cannot run. Use a checkpoint without that setting."));
      }
    }
    return absl::OkStatus();
  }

  absl::Status ReadShape(Config& config) const {
    constexpr int kMaxWidth = 1 << 20;
    const ConfigKeys& keys = config.family->keys;
    PITH_ASSIGN_OR_RETURN(config.vocabulary, Integer("vocab_size", 1, 1 << 24));
    PITH_ASSIGN_OR_RETURN(config.hidden, Integer(keys.hidden, 1, kMaxWidth));
    PITH_ASSIGN_OR_RETURN(config.layers, Integer(keys.layers, 1, 1000));
    PITH_ASSIGN_OR_RETURN(config.heads, Integer(keys.heads, 1, config.hidden));
    PITH_ASSIGN_OR_RETURN(config.intermediate, Integer(keys.intermediate, 1, kMaxWidth));
    if (!keys.type_vocabulary.empty()) {
      PITH_ASSIGN_OR_RETURN(config.type_vocabulary, Integer(keys.type_vocabulary, 1, 1000, 2));
    }
    if (config.family->positions_follow_padding) {
      PITH_ASSIGN_OR_RETURN(const int padding, Integer("pad_token_id", 0, kMaxWidth, 1));
      config.first_position = padding + 1;
    }
    constexpr int kShortestPair = 6;
    PITH_ASSIGN_OR_RETURN(
        config.positions,
        Integer("max_position_embeddings", config.first_position + kShortestPair, kMaxWidth, 512));
    if (config.hidden % config.heads != 0) {
      return MalformedFile(path_, Cat(keys.hidden, " is not a multiple of ", keys.heads, "."));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Activation> ReadActivation(std::string_view key) const {
    const std::map<std::string, Activation> kActivations = {
        {"gelu", Activation::kGelu},          {"gelu_new", Activation::kGeluTanh},
        {"gelu_fast", Activation::kGeluTanh}, {"gelu_pytorch_tanh", Activation::kGeluTanh},
        {"relu", Activation::kRelu},          {"silu", Activation::kSilu},
        {"swish", Activation::kSilu}};
    const std::string name = Get<std::string>(key, "gelu");
    if (const auto found = kActivations.find(name); found != kActivations.end()) {
      return found->second;
    }
    const auto append_name = [](std::string* out, const auto& entry) { *out += entry.first; };
    return Unsupported(Cat("config.json sets ", key, " to ", Quote(name),
                           ", which Pith cannot run. Use a checkpoint with one of: ",
                           absl::StrJoin(kActivations, ", ", append_name), "."));
  }

  absl::StatusOr<std::vector<std::string>> ReadLabels() const {
    const json names = Get("id2label", json::object());
    std::vector<std::string> labels;
    for (std::size_t index = 0; index < names.size(); ++index) {
      const auto name = names.find(Cat(index));
      if (name == names.end()) {
        return MalformedFile(path_, Cat("id2label has no entry for label ", index, "."));
      }
      labels.push_back(name->is_string() ? name->get<std::string>() : name->dump());
    }
    return labels;
  }

  const std::filesystem::path& path_;
  const json& root_;
};

}  // namespace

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
  return InterpretJsonFile(path, [&](const json& root) { return ConfigReader(path, root).Read(); });
}

}  // namespace pith::model
