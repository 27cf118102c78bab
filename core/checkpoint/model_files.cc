#include "core/checkpoint/model_files.h"

#include <string>
#include <utility>

#include "core/base/error.h"

namespace pith::checkpoint {
namespace {

using FileTest = absl::FunctionRef<absl::StatusOr<bool>(std::string_view)>;

constexpr std::string_view kWeightsFile = "model.safetensors";
constexpr std::string_view kOptionalFiles[] = {"tokenizer_config.json", "special_tokens_map.json",
                                               "added_tokens.json", "pith_training.json"};

absl::Status Missing(std::string_view model, std::string_view file, std::string_view rest) {
  return Error(absl::StatusCode::kNotFound, "MODEL_FILE_MISSING",
               Cat(Quote(model), " has no ", file, rest), {{"file", file}});
}

absl::Status MissingWeights(std::string_view model, FileTest has) {
  constexpr std::pair<std::string_view, std::string_view> kOtherForms[] = {
      {"model.safetensors.index.json", "weights in shards"},
      {"pytorch_model.bin", "the pickle pytorch_model.bin"},
      {"pytorch_model.bin.index.json", "pickled weights in shards"}};
  for (const auto& [file, form] : kOtherForms) {
    PITH_ASSIGN_OR_RETURN(const bool found, has(file));
    if (!found) continue;
    return Error(
        absl::StatusCode::kFailedPrecondition, "WEIGHTS_FORMAT_UNSUPPORTED",
        Cat(Quote(model), " has no model.safetensors, only ", form,
            ". Load it in Python with transformers' AutoModelForSequenceClassification and "
            "AutoTokenizer, call save_pretrained(FOLDER, max_shard_size=\"100GB\") on both, and "
            "give Pith that folder."));
  }
  return Missing(model, kWeightsFile, ". Name a model that has its weights in that file.");
}

absl::StatusOr<std::vector<std::string_view>> SelectVocabulary(std::string_view model,
                                                               FileTest has) {
  std::vector<std::string_view> files;
  PITH_ASSIGN_OR_RETURN(const bool has_tokenizer, has("tokenizer.json"));
  if (has_tokenizer) {
    files.emplace_back("tokenizer.json");
    return files;
  }
  PITH_ASSIGN_OR_RETURN(const bool has_word_pieces, has("vocab.txt"));
  if (has_word_pieces) files.emplace_back("vocab.txt");
  PITH_ASSIGN_OR_RETURN(const bool has_bpe_tokens, has("vocab.json"));
  if (has_bpe_tokens) {
    PITH_ASSIGN_OR_RETURN(const bool has_merges, has("merges.txt"));
    if (has_merges) files.insert(files.end(), {"vocab.json", "merges.txt"});
  }
  if (files.empty()) {
    return Missing(model, "tokenizer.json",
                   ", nor vocab.txt, nor vocab.json with merges.txt. Save the model's tokenizer "
                   "beside it with save_pretrained().");
  }
  return files;
}

}  // namespace

absl::StatusOr<std::vector<std::string_view>> SelectModelFiles(std::string_view model,
                                                               FileTest has) {
  PITH_ASSIGN_OR_RETURN(const bool has_config, has(kConfigFile));
  if (!has_config) return MissingConfig(model);
  PITH_ASSIGN_OR_RETURN(const bool has_weights, has(kWeightsFile));
  if (!has_weights) return MissingWeights(model, has);

  PITH_ASSIGN_OR_RETURN(std::vector<std::string_view> files, SelectVocabulary(model, has));
  for (const std::string_view file : kOptionalFiles) {
    PITH_ASSIGN_OR_RETURN(const bool found, has(file));
    if (found) files.push_back(file);
  }
  files.insert(files.end(), {kConfigFile, kWeightsFile});
  return files;
}

absl::Status MissingConfig(std::string_view model) {
  return Missing(model, kConfigFile,
                 ". Name a model in the form that transformers' save_pretrained() writes.");
}

}  // namespace pith::checkpoint
