#include "core/model/spec/source_check.h"

#include <string>

#include "core/base/json.h"
#include "core/checkpoint/weights_form.h"
#include "core/model/spec/config.h"
#include "core/model/spec/config_file.h"

namespace pith::model {
namespace {

// Whether the checkpoint brings its own class for this use. Training takes only its encoder.
bool HasOwnCode(const ConfigFile& file, const Config& config, Use use) {
  if (use == Use::kBase) return false;
  const char* task = use == Use::kClassifier ? "auto_map.AutoModelForSequenceClassification"
                                             : "auto_map.AutoModelForMaskedLM";
  if (config.architecture.ends_with("ForCausalLM") &&
      !file.Find("auto_map.AutoModelForCausalLM").is_null()) {
    return true;
  }
  const nlohmann::json& general = file.Find("auto_map.AutoModel");
  return !file.Find(task).is_null() || (general.is_string() && general.get<std::string>().ends_with(
                                                                   Cat(".", config.architecture)));
}

absl::Status CheckSourceSettings(ConfigFile file, const Config& config, Use use) {
  file.Require("is_causal", config.causal);
  file.Require("per_layer_config", nlohmann::json::object());
  if (!file.Find("configuration_files").empty()) {
    file.Refuse("configuration_files", "Put the settings to use in config.json, without that one.");
  }
  if (const nlohmann::json& name = file.Find("transformers_weights");
      !name.is_null() && name != std::string(checkpoint::kSafetensorsFile)) {
    file.Refuse("transformers_weights",
                "Load the model with transformers, and save it in a new folder.");
  }
  if (HasOwnCode(file, config, use)) {
    file.Refuse("auto_map", "If transformers' own class is the right one, remove that setting.");
  }
  return file.status();
}

}  // namespace

absl::Status CheckSourceConfig(const checkpoint::ModelFolders& folders, Use use) {
  PITH_ASSIGN_OR_RETURN(const Config config, ReadConfig(folders.config));
  // An adapter may bring the head.
  if (use == Use::kClassifier && folders.adapter.empty() && config.is_for_other_task()) {
    return NoClassifierHead(config);
  }
  if (use == Use::kLanguageModel && config.causal) {
    return Error(absl::StatusCode::kFailedPrecondition, "MODEL_HAS_NO_HEAD",
                 "A decoder does not predict masked tokens. Serve it with --model instead.");
  }
  const std::filesystem::path path = folders.config / "config.json";
  return InterpretJsonFile(path, [&](const nlohmann::json& root) {
    return CheckSourceSettings(ConfigFile(path, root), config, use);
  });
}

}  // namespace pith::model
