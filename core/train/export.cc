#include "core/train/export.h"

#include <vector>

#include "core/base/files.h"
#include "core/base/json.h"
#include "core/checkpoint/weights_form.h"
#include "core/hub/source.h"
#include "core/text/tokenizer/files/tokenizer_files.h"
#include "core/train/base_model.h"

namespace pith::train {
namespace {

absl::StatusOr<std::string> ClassifierConfig(const Task& task, const model::Config& config,
                                             std::span<const std::string> labels) {
  PITH_ASSIGN_OR_RETURN(nlohmann::json json, ReadJsonObject(task.base / "config.json"));
  // These describe the base's head, weights or code, and would contradict the new ones.
  for (const char* key : {"_name_or_path", "_num_labels", "auto_map", "finetuning_task", "id2label",
                          "label2id", "num_labels", "torch_dtype", "transformers_weights"}) {
    json.erase(key);
  }
  // transformers would act on these, and training did not.
  for (const char* key : {"configuration_files", "is_causal", "per_layer_config"}) json.erase(key);
  json["vocab_size"] = config.vocabulary;  // An adapter may have added tokens.
  json["architectures"] = nlohmann::json::array({config.family->architecture});
  json["dtype"] = "float32";
  json["problem_type"] = task.options.head == explain::Head::kSigmoid
                             ? "multi_label_classification"
                             : "single_label_classification";
  if (task.options.head == explain::Head::kRegression) json["problem_type"] = "regression";
  for (std::size_t index = 0; index < labels.size(); ++index) {
    json["id2label"][Cat(index)] = labels[index];
    json["label2id"][labels[index]] = index;
  }
  return json.dump(2) + "\n";
}

// Adds `changes` to the folder's tokenizer_config.json, which need not exist.
absl::Status UpdateTokenizerConfig(const std::filesystem::path& folder,
                                   const nlohmann::json& changes) {
  const std::filesystem::path path = folder / "tokenizer_config.json";
  nlohmann::json json = nlohmann::json::object();
  if (IsFile(path)) {
    PITH_ASSIGN_OR_RETURN(json, ReadJsonObject(path));
  }
  json.update(changes);
  return WriteFile(path, json.dump(2) + "\n");
}

// Spelled out, so that every version of transformers gives the model what it was trained on.
nlohmann::json InputSettings(const BaseModel& base, int max_tokens) {
  const text::TokenizerTraits& traits = base.tokenizer->traits();
  nlohmann::json settings;
  settings[text::kStatesInputsKey] = true;
  settings["model_max_length"] = max_tokens;
  if (base.config.type_vocabulary > 0) {
    std::vector<std::string> names = {"input_ids", "token_type_ids", "attention_mask"};
    if (!traits.marks_segments) std::erase(names, "token_type_ids");
    settings["model_input_names"] = names;
  }
  if (!traits.markers.empty()) settings["split_special_tokens"] = !traits.reads_markers;
  return settings;
}

}  // namespace

absl::Status SaveFirstReleaseInputs(const std::filesystem::path& folder) {
  PITH_ASSIGN_OR_RETURN(const model::Config config, model::ReadConfig(folder));
  nlohmann::json settings = {{"truncation_side", "right"}};
  if (config.type_vocabulary > 1) {
    settings["model_input_names"] = {"input_ids", "token_type_ids", "attention_mask"};
  }
  return UpdateTokenizerConfig(folder, settings);
}

absl::Status SaveReadMarkers(const std::filesystem::path& folder) {
  return UpdateTokenizerConfig(folder, {{text::kReadMarkersKey, true}});
}

absl::Status ExportModel(const Task& task, const Result& result,
                         std::span<const std::string> labels, int max_tokens,
                         const std::filesystem::path& folder) {
  Discard(folder);
  PITH_RETURN_IF_ERROR(hub::CopyModelWithoutWeights(task.base, folder));
  PITH_RETURN_IF_ERROR(CopyFile(result.weights, folder / checkpoint::kSafetensorsFile));
  PITH_ASSIGN_OR_RETURN(const BaseModel base, InspectBaseModel(task.base));
  PITH_RETURN_IF_ERROR(UpdateTokenizerConfig(folder, InputSettings(base, max_tokens)));
  PITH_ASSIGN_OR_RETURN(const std::string config, ClassifierConfig(task, base.config, labels));
  return WriteFile(folder / "config.json", config);
}

}  // namespace pith::train
