// Readers for the files that describe a tokenizer. Errors name the file and the cause.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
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
  bool split_ideographs = true;
  bool split_by_punctuation = false;
  bool trim_offsets = true;
  // DeBERTa's, if its vocabulary lacks the unknown token.
  std::int32_t unknown_id = 1;
  // Tokens by role, such as "cls_token", where a file names them.
  std::map<std::string, std::string> roles;
  // Special tokens that have no role.
  std::set<std::string> extra_special_tokens;
  std::vector<AddedToken> added_tokens;
  // Whether they come from the list in tokenizer_config.json, which outranks tokenizer.json.
  bool has_token_list = false;
};

// Reads tokenizer_config.json, special_tokens_map.json, added_tokens.json and the class and type in
// config.json. Any of them may be absent.
absl::StatusOr<TokenizerConfig> ReadTokenizerConfig(const std::filesystem::path& folder);

}  // namespace pith::text
