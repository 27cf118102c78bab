#include "core/hub/model_files.h"

#include <span>

#include "core/base/error.h"
#include "core/checkpoint/model_folders.h"
#include "core/checkpoint/weights_form.h"
#include "core/hub/hub_id.h"

namespace pith::hub {
namespace {

using checkpoint::WeightsForm;

constexpr std::string_view kTokenizerSettings[] = {"tokenizer_config.json",
                                                   "special_tokens_map.json", "added_tokens.json"};

absl::Status Missing(std::string_view model, std::string_view file, std::string_view rest) {
  return Error(absl::StatusCode::kNotFound, "MODEL_FILE_MISSING",
               Cat(Quote(model), " has no ", file, rest), {{"file", file}});
}

absl::StatusOr<std::optional<WeightsForm>> FindForm(std::span<const WeightsForm> forms,
                                                    FileTest has) {
  for (const WeightsForm& form : forms) {
    PITH_ASSIGN_OR_RETURN(const bool found, has(form.file));
    if (found) return form;
  }
  return std::nullopt;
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

absl::StatusOr<std::vector<std::string>> SelectSettings(std::string_view model, bool tokenizer,
                                                        FileTest has) {
  std::vector<std::string> files;
  std::vector<std::string_view> optional;
  if (tokenizer) {
    PITH_ASSIGN_OR_RETURN(files, SelectVocabulary(model, has));
    optional.assign(std::begin(kTokenizerSettings), std::end(kTokenizerSettings));
  }
  optional.push_back(kRecordFile);
  optional.push_back(kConfigFile);
  for (const std::string_view file : optional) {
    PITH_ASSIGN_OR_RETURN(const bool found, has(file));
    if (found) files.emplace_back(file);
  }
  return files;
}

absl::StatusOr<std::vector<std::string>> SelectWeights(std::string_view model,
                                                       const WeightsForm& form, FileTest has,
                                                       FileLocator locate) {
  std::vector<std::string> files = {std::string(form.file)};
  if (!form.sharded) return files;
  PITH_ASSIGN_OR_RETURN(const std::filesystem::path path, locate(form.file));
  PITH_ASSIGN_OR_RETURN(const checkpoint::ShardIndex index, checkpoint::ReadShardIndex(path, form));
  for (const std::string& shard : index.shards) {
    PITH_ASSIGN_OR_RETURN(const bool found, has(shard));
    if (!found) {
      return Missing(model, shard,
                     Cat(", which ", form.file, " names. Download or save the model again."));
    }
    files.push_back(shard);
  }
  return files;
}

absl::StatusOr<bool> HasTokenizer(FileTest has) {
  for (const std::string_view file : checkpoint::kSignsOfTokenizer) {
    PITH_ASSIGN_OR_RETURN(const bool found, has(file));
    if (found) return true;
  }
  return false;
}

// Fills in `adapter`, and `base` unless the weights beside the adapter are the ones to use.
absl::StatusOr<ModelFiles> SelectAdapter(std::string_view model, bool on_hub, FileTest has,
                                         FileLocator locate) {
  using checkpoint::kAdapterConfigFile;
  PITH_ASSIGN_OR_RETURN(const std::filesystem::path path, locate(kAdapterConfigFile));
  PITH_ASSIGN_OR_RETURN(const auto config, checkpoint::ReadAdapterConfig(path));
  PITH_ASSIGN_OR_RETURN(const auto form, FindForm(checkpoint::kAdapterForms, has));
  if (!form) {
    return Missing(model, checkpoint::kAdapterForms.front().file,
                   Cat(", nor adapter_model.bin, to go with its ", kAdapterConfigFile,
                       ". Save the adapter again, or remove that file to use the model without."));
  }
  ModelFiles files{.adapter = {std::string(kAdapterConfigFile), std::string(form->file)}};

  const std::string& base = config.base.source;
  if (!on_hub || !HubId::Parse(base).ok() || base == model.substr(0, model.find('@'))) {
    PITH_ASSIGN_OR_RETURN(const auto beside, FindForm(checkpoint::kWeightsForms, has));
    PITH_ASSIGN_OR_RETURN(const bool has_config, has(kConfigFile));
    if (beside && (has_config || base.empty())) return files;
  }
  if (base.empty()) {
    return Missing(model, checkpoint::kSafetensorsFile,
                   Cat(", and its ", kAdapterConfigFile,
                       " names no base. Set base_model_name_or_path there, or put the base's files "
                       "beside the adapter."));
  }
  files.base = config.base;
  return files;
}

}  // namespace

std::vector<std::string> ModelFiles::All() const {
  std::vector<std::string> all = settings;
  all.insert(all.end(), adapter.begin(), adapter.end());
  all.insert(all.end(), weights.begin(), weights.end());
  return all;
}

absl::StatusOr<ModelFiles> SelectModelFiles(std::string_view model, const Selection& selection,
                                            FileTest has, FileLocator locate) {
  ModelFiles files;
  PITH_ASSIGN_OR_RETURN(const bool has_adapter, has(checkpoint::kAdapterConfigFile));
  if (has_adapter) {
    PITH_ASSIGN_OR_RETURN(files, SelectAdapter(model, selection.on_hub, has, locate));
  }
  if (files.base) {
    PITH_ASSIGN_OR_RETURN(const bool has_tokenizer, HasTokenizer(has));
    PITH_ASSIGN_OR_RETURN(files.settings, SelectSettings(model, has_tokenizer, has));
    return files;
  }

  PITH_ASSIGN_OR_RETURN(const bool has_config, has(kConfigFile));
  if (!has_config) return MissingConfig(model);
  PITH_ASSIGN_OR_RETURN(const auto form, FindForm(checkpoint::kWeightsForms, has));
  if (!form) {
    return Missing(model, checkpoint::kSafetensorsFile,
                   ", nor pytorch_model.bin, nor an index of shards. Name a model that has its "
                   "weights in one of those forms.");
  }
  PITH_ASSIGN_OR_RETURN(files.settings, SelectSettings(model, selection.tokenizer, has));
  PITH_ASSIGN_OR_RETURN(files.weights, SelectWeights(model, *form, has, locate));
  return files;
}

absl::Status MissingConfig(std::string_view model) {
  return Missing(model, kConfigFile,
                 ". Name a model in the form that transformers' save_pretrained() writes.");
}

}  // namespace pith::hub
