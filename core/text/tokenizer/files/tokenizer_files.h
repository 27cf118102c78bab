// Readers for the files that describe a tokenizer. Errors name the file and the cause.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <nlohmann/json_fwd.hpp>

#include "core/text/tokenizer/steps/pipeline_spec.h"

namespace pith::text {

// Refuses, by name, any step or option that Pith does not implement.
absl::StatusOr<PipelineSpec> ReadTokenizerJson(const std::filesystem::path& path);
// Reads the normaliser and the pre-tokeniser of tokenizer.json. Call it within InterpretJsonFile().
absl::Status ReadTextSteps(const std::filesystem::path& path, const nlohmann::json& root,
                           PipelineSpec& spec);

// spm.model: the pieces, scores and character map of a Unigram model.
absl::StatusOr<PipelineSpec> ReadSentencePiece(const std::filesystem::path& path);
// vocab.txt: one piece a line, numbered from 0.
absl::StatusOr<Vocabulary> ReadVocabTxt(const std::filesystem::path& path);
// vocab.json: an object from pieces to ids.
absl::StatusOr<Vocabulary> ReadVocabJson(const std::filesystem::path& path);
// merges.txt: one merge a line.
absl::StatusOr<std::vector<Merge>> ReadMergesTxt(const std::filesystem::path& path,
                                                 const Vocabulary& vocabulary);

// Pith sets this key of tokenizer_config.json in a model that it trains, along with the settings
// that it trained with. Its first release kept the base's, whatever they said.
inline constexpr char kStatesInputsKey[] = "pith_states_inputs";

// The tokenizer settings that transformers saves beside the vocabulary, with its defaults.
struct TokenizerConfig {
  // Such as "BertTokenizer", without "Fast". Empty if no file names one.
  std::string class_name;
  // From config.json. Empty if it has none.
  std::string model_type;
  // Each class has its own defaults for these.
  std::optional<bool> lower_case;
  std::optional<bool> strip_accents;
  std::optional<bool> add_prefix_space;
  // Llama's: whether text after a special token gets the space too.
  bool legacy = false;
  // transformers 5 acts on these only without a tokenizer.json.
  std::optional<bool> add_bos_token;
  std::optional<bool> add_eos_token;
  bool split_ideographs = true;
  bool split_by_punctuation = false;
  bool trim_offsets = true;
  // DeBERTa's, if its vocabulary lacks the unknown token.
  std::int32_t unknown_id = 1;
  // Tokens by role, such as "cls_token", where a file names them.
  std::map<std::string, std::string> roles;
  // Special tokens that have no role, in the order in which transformers numbers new ones.
  std::vector<std::string> extra_special_tokens;
  std::vector<AddedToken> added_tokens;
  // Whether they come from the list in tokenizer_config.json, which outranks tokenizer.json.
  bool has_token_list = false;
  bool split_special_tokens = false;
  bool read_markers = false;

  // Whether model_input_names has token_type_ids. Unset without that setting.
  std::optional<bool> sends_segments;
  // Whether a release of Pith that always passed segment ids trained the model.
  bool trained_with_segments = false;
  // model_max_length, which is NaN if it is no number.
  std::optional<double> max_length;
  // Whether truncation_side is "left".
  std::optional<bool> cuts_start;
  // Whether the files are known to come from transformers 5 or later.
  bool from_version_5 = false;
  // The first setting with which transformers would read other files, or run the model's own code.
  std::string unfollowed_setting;
};

// Reads tokenizer_config.json, special_tokens_map.json, added_tokens.json, and what bears on them
// in the config.json of `config_folder`. Any of them may be absent.
absl::StatusOr<TokenizerConfig> ReadTokenizerConfig(const std::filesystem::path& folder,
                                                    const std::filesystem::path& config_folder);

}  // namespace pith::text
