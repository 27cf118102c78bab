#include "core/train/export.h"

#include "core/base/files.h"
#include "core/base/json.h"
#include "core/checkpoint/weights_form.h"
#include "core/hub/source.h"
#include "core/model/spec/config.h"

namespace pith::train {
namespace {

absl::StatusOr<std::string> ClassifierConfig(const Task& task,
                                             std::span<const std::string> labels) {
  PITH_ASSIGN_OR_RETURN(const model::Config config, model::ReadConfig(task.base));
  PITH_ASSIGN_OR_RETURN(nlohmann::json json, ReadJsonObject(task.base / "config.json"));
  // These describe the base's head, weights or code, and would contradict the new ones.
  for (const char* key : {"_name_or_path", "_num_labels", "auto_map", "finetuning_task", "id2label",
                          "label2id", "num_labels", "torch_dtype", "transformers_weights"}) {
    json.erase(key);
  }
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

}  // namespace

absl::Status ExportModel(const Task& task, const Result& result,
                         std::span<const std::string> labels, const std::filesystem::path& folder) {
  Discard(folder);
  PITH_RETURN_IF_ERROR(hub::CopyModelWithoutWeights(task.base, folder));
  PITH_RETURN_IF_ERROR(CopyFile(result.weights, folder / checkpoint::kSafetensorsFile));
  PITH_ASSIGN_OR_RETURN(const std::string config, ClassifierConfig(task, labels));
  return WriteFile(folder / "config.json", config);
}

}  // namespace pith::train
