#include "core/hub/model_files.h"

#include "core/base/error.h"
#include "core/checkpoint/weights_form.h"

namespace pith::hub {
namespace {

constexpr std::string_view kOptionalFiles[] = {"tokenizer_config.json", "special_tokens_map.json",
                                               "added_tokens.json", "pith_training.json"};

absl::Status Missing(std::string_view model, std::string_view file, std::string_view rest) {
  return Error(absl::StatusCode::kNotFound, "MODEL_FILE_MISSING",
               Cat(Quote(model), " has no ", file, rest), {{"file", file}});
}

absl::StatusOr<checkpoint::WeightsForm> SelectForm(std::string_view model, FileTest has) {
  for (const checkpoint::WeightsForm& form : checkpoint::kWeightsForms) {
    PITH_ASSIGN_OR_RETURN(const bool found, has(form.file));
    if (found) return form;
  }
  return Missing(model, checkpoint::kSafetensorsFile,
                 ", nor pytorch_model.bin, nor an index of shards. Name a model that has its "
                 "weights in one of those forms.");
}

absl::Status MissingVocabulary(std::string_view model, FileTest has) {
  for (const std::string_view file : {"sentencepiece.bpe.model", "spiece.model"}) {
    PITH_ASSIGN_OR_RETURN(const bool found, has(file));
    if (!found) continue;
    return Missing(
        model, "tokenizer.json",
        Cat(", only the SentencePiece file ", file,
            ". Give Pith a folder (for a Hub model: hf download ID --local-dir FOLDER) in which, "
            "with the sentencepiece and protobuf packages installed, you have run: python -c "
            "\"from transformers import AutoTokenizer; AutoTokenizer.from_pretrained('.', "
            "trust_remote_code=False).save_pretrained('.')\""));
  }
  return Missing(model, "tokenizer.json",
                 ", nor vocab.txt, nor vocab.json with merges.txt. Save the model's tokenizer "
                 "beside it with save_pretrained().");
}

absl::StatusOr<std::vector<std::string>> SelectVocabulary(std::string_view model, FileTest has) {
  std::vector<std::string> files;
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
  if (!files.empty()) return files;
  PITH_ASSIGN_OR_RETURN(const bool has_pieces, has("spm.model"));
  if (!has_pieces) return MissingVocabulary(model, has);
  return std::vector<std::string>{"spm.model"};
}

}  // namespace

std::vector<std::string> ModelFiles::All() const {
  std::vector<std::string> all = settings;
  all.insert(all.end(), weights.begin(), weights.end());
  return all;
}

absl::StatusOr<ModelFiles> SelectModelFiles(std::string_view model, FileTest has,
                                            FileLocator locate) {
  PITH_ASSIGN_OR_RETURN(const bool has_config, has(kConfigFile));
  if (!has_config) return MissingConfig(model);
  PITH_ASSIGN_OR_RETURN(const checkpoint::WeightsForm form, SelectForm(model, has));

  ModelFiles files;
  PITH_ASSIGN_OR_RETURN(files.settings, SelectVocabulary(model, has));
  for (const std::string_view file : kOptionalFiles) {
    PITH_ASSIGN_OR_RETURN(const bool found, has(file));
    if (found) files.settings.emplace_back(file);
  }
  files.settings.emplace_back(kConfigFile);
  files.weights.emplace_back(form.file);
  if (!form.sharded) return files;

  PITH_ASSIGN_OR_RETURN(const std::filesystem::path path, locate(form.file));
  PITH_ASSIGN_OR_RETURN(const checkpoint::ShardIndex index, checkpoint::ReadShardIndex(path, form));
  for (const std::string& shard : index.shards) {
    PITH_ASSIGN_OR_RETURN(const bool found, has(shard));
    if (!found) {
      return Missing(model, shard,
                     Cat(", which ", form.file, " names. Download or save the model again."));
    }
    files.weights.push_back(shard);
  }
  return files;
}

absl::Status MissingConfig(std::string_view model) {
  return Missing(model, kConfigFile,
                 ". Name a model in the form that transformers' save_pretrained() writes.");
}

}  // namespace pith::hub
