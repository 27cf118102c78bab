// transformers' tokenizer classes. Most keep little more than the vocabulary of tokenizer.json, and
// build their steps from tokenizer_config.json, or from their defaults where that is silent.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "core/text/tokenizer/files/tokenizer_files.h"
#include "core/text/tokenizer/steps/pipeline_spec.h"

namespace pith::text {

enum class TokenizerClass {
  kBert,
  kRoberta,
  kXlmRoberta,
  kCamembert,
  kDebertaV2,
  kGpt2,
  kQwen2,
  kLlama
};

// The class that AutoTokenizer picks. Unset if it is one that is known only through tokenizer.json.
std::optional<TokenizerClass> FindClass(const TokenizerConfig& config, Family fallback);

// Whether the named class has its steps in Python, and so never reads tokenizer.json.
bool IgnoresTokenizerJson(const TokenizerConfig& config);

// Whether the files ask for no more than what tokenizer.json says.
bool HasPlainClass(const TokenizerConfig& config);

// Whether the class passes segment ids to the model by default. Unset where FindClass() is.
std::optional<bool> ClassSendsSegments(const TokenizerConfig& config);

Family FamilyOf(TokenizerClass kind);
Family FamilyOf(const PipelineSpec& spec);

// Fills in the class's defaults for special tokens that the files do not name.
void AddDefaultTokens(std::optional<TokenizerClass> kind, Family family, TokenizerConfig& config);

// Replaces the steps of `spec`, which is of the class's family. `ids` has the ids of the tokens
// that have a role, by role. An error's message is a cause for MalformedFile().
absl::Status UseStepsOf(TokenizerClass kind, const TokenizerConfig& config, const Vocabulary& ids,
                        PipelineSpec& spec);

}  // namespace pith::text
