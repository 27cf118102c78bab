#include "core/checkpoint/adapter_config.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "core/base/json.h"

namespace pith::checkpoint {
namespace {

// The settings that are followed, and those that change nothing once the adapter is trained and
// its tensors are saved. PEFT adds a setting for each new variant, so any other must be off.
constexpr std::string_view kKnownAdapterSettings[] = {"alpha_pattern",
                                                      "auto_mapping",
                                                      "base_model_name_or_path",
                                                      "bias",
                                                      "ensure_weight_tying",
                                                      "eva_config",
                                                      "exclude_modules",
                                                      "fan_in_fan_out",
                                                      "inference_mode",
                                                      "init_lora_weights",
                                                      "layers_pattern",
                                                      "layers_to_transform",
                                                      "lora_alpha",
                                                      "lora_bias",
                                                      "lora_dropout",
                                                      "megatron_core",
                                                      "modules_to_save",
                                                      "peft_type",
                                                      "peft_version",
                                                      "qalora_group_size",
                                                      "r",
                                                      "rank_pattern",
                                                      "revision",
                                                      "runtime_config",
                                                      "target_modules",
                                                      "task_type",
                                                      "use_rslora"};

class AdapterConfigReader {
 public:
  using Json = nlohmann::json;

  AdapterConfigReader(const std::filesystem::path& path, const Json& root)
      : path_(path), root_(root) {}

  absl::StatusOr<AdapterConfig> Read() const {
    PITH_RETURN_IF_ERROR(CheckKind());
    AdapterConfig config;
    config.base = {Get<std::string>("base_model_name_or_path", ""),
                   Get<std::string>("revision", "")};
    config.for_causal_model =
        Find("task_type") == "CAUSAL_LM" || ModelClass().ends_with("ForCausalLM");
    config.rank_stabilized = Get("use_rslora", false);
    PITH_ASSIGN_OR_RETURN(config.rank, ReadPerModule("r", "rank_pattern"));
    PITH_ASSIGN_OR_RETURN(config.alpha, ReadPerModule("lora_alpha", "alpha_pattern"));
    PITH_ASSIGN_OR_RETURN(config.included, ReadModules("target_modules"));
    PITH_ASSIGN_OR_RETURN(config.excluded, ReadModules("exclude_modules"));
    // Iterating over a number gives that number.
    for (const Json& layer : Find("layers_to_transform")) {
      if (!layer.is_number_integer()) return Refuse("layers_to_transform");
      config.layers.insert(layer.get<int>());
    }
    return config;
  }

 private:
  static constexpr std::size_t kMaxPatterns = 2000;
  static constexpr int kMaxPatternBytes = 1 << 16;  // Of memory, for each.

  const Json& Find(const std::string& key) const {
    static const Json kAbsent;
    const auto found = root_.find(key);
    return found == root_.end() ? kAbsent : *found;
  }

  template <typename T>
  T Get(const std::string& key, T fallback) const {
    if (Find(key).is_null()) return fallback;
    return Find(key).get<T>();
  }

  absl::Status Refuse(const std::string& key) const {
    return UnsupportedAdapter(
        path_, Cat("sets ", Printable(key, 100), " to ", Printable(Find(key).dump(), 100)));
  }

  // Without a task, PEFT records the class that the adapter was put on.
  std::string ModelClass() const {
    return Get("auto_mapping", Json::object()).value("base_model_class", "");
  }

  absl::Status CheckKind() const {
    if (Find("peft_type").is_null()) {
      return UnsupportedAdapter(path_, "has no peft_type, so PEFT did not save it");
    }
    if (Find("peft_type") != "LORA") return Refuse("peft_type");
    if (const auto task = Get<std::string>("task_type", "SEQ_CLS");
        task != "SEQ_CLS" && task != "CAUSAL_LM") {
      return Refuse("task_type");
    }
    const std::string model_class = ModelClass();
    if (!model_class.empty() && !model_class.ends_with("ForSequenceClassification") &&
        !model_class.ends_with("ForMaskedLM") && !model_class.ends_with("ForCausalLM")) {
      return Refuse("auto_mapping");
    }
    // The other ways to start also change the base's weights, which are not saved.
    const Json plain_starts = {nullptr, true, false, "gaussian", "eva", "orthogonal", "nora"};
    if (std::count(plain_starts.begin(), plain_starts.end(), Find("init_lora_weights")) == 0) {
      return Refuse("init_lora_weights");
    }
    for (const auto& [key, value] : root_.get_ref<const Json::object_t&>()) {
      const bool is_off = value.empty() || value == false;
      if (!is_off && std::ranges::count(kKnownAdapterSettings, key) == 0) return Refuse(key);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<ModuleTest> Compile(const std::string& key, const std::string& expression) const {
    RE2::Options options;
    options.set_log_errors(false);
    options.set_max_mem(kMaxPatternBytes);
    const auto pattern = std::make_shared<const RE2>(expression, options);
    if (!pattern->ok()) {
      return UnsupportedAdapter(path_, Cat("has an expression in ", key, " that RE2 cannot read (",
                                           Printable(pattern->error(), 100), ")"));
    }
    return ModuleTest(
        [pattern](const std::string& module) { return RE2::FullMatch(module, *pattern); });
  }

  absl::StatusOr<PerModule> ReadPerModule(const std::string& key,
                                          const std::string& patterns_key) const {
    constexpr double kDefault = 8;
    PerModule number{.usual = Get(key, kDefault)};
    const auto patterns = Get(patterns_key, Json::object_t());
    if (patterns.size() > kMaxPatterns) {
      return UnsupportedAdapter(path_,
                                Cat("has more than ", kMaxPatterns, " entries in ", patterns_key));
    }
    // In the order of their text, which is the order in which PEFT saves them.
    for (const auto& [pattern, value] : patterns) {
      PITH_ASSIGN_OR_RETURN(ModuleTest matches,
                            Compile(patterns_key, Cat(R"((.*\.)?()", pattern, ")")));
      number.exceptions.push_back({std::move(matches), value.get<double>()});
    }
    return number;
  }

  // One expression for the whole name, or a list of its endings.
  absl::StatusOr<ModuleTest> ReadModules(const std::string& key) const {
    const Json& value = Find(key);
    if (value.empty() || value == "all-linear") return ModuleTest();
    if (value.is_string()) return Compile(key, value.get<std::string>());
    // Early releases of PEFT also let an ending that selects a module start inside a word.
    const bool whole_words = key == "exclude_modules";
    return ModuleTest(
        [whole_words, endings = value.get<std::set<std::string>>()](const std::string& module) {
          for (std::size_t start = 0; start < module.size(); ++start) {
            const bool may_start = !whole_words || start == 0 || module[start - 1] == '.';
            if (may_start && endings.contains(module.substr(start))) return true;
          }
          return false;
        });
  }

  const std::filesystem::path& path_;
  const Json& root_;
};

}  // namespace

double PerModule::Of(const std::string& module) const {
  for (const Exception& exception : exceptions) {
    if (exception.matches(module)) return exception.value;
  }
  return usual;
}

bool AdapterConfig::Targets(const std::string& module) const {
  if ((included && !included(module)) || (excluded && excluded(module))) return false;
  for (const absl::string_view part : absl::StrSplit(module, '.')) {
    if (int layer = 0; absl::SimpleAtoi(part, &layer))
      return layers.empty() || layers.contains(layer);
  }
  return true;
}

double AdapterConfig::ScaleOf(const std::string& module) const {
  return alpha.Of(module) / (rank_stabilized ? std::sqrt(rank.Of(module)) : rank.Of(module));
}

absl::StatusOr<AdapterConfig> ReadAdapterConfig(const std::filesystem::path& path) {
  return InterpretJsonFile(
      path, [&](const nlohmann::json& root) { return AdapterConfigReader(path, root).Read(); });
}

absl::Status UnsupportedAdapter(const std::filesystem::path& file, std::string_view cause) {
  return Error(absl::StatusCode::kFailedPrecondition, "ADAPTER_UNSUPPORTED",
               Cat(Quote(file.string()), " ", cause,
                   ". Pith merges only plain LoRA adapters of the models that it serves. Merge "
                   "this one with "
                   "PEFT's merge_and_unload() if it allows that, and save the result and the "
                   "tokenizer in a new folder."));
}

}  // namespace pith::checkpoint
