// Combines a folder's files into a tokenizer, as transformers' AutoTokenizer does.
#include "core/text/tokenizer/tokenizer.h"

#include <algorithm>
#include <map>
#include <new>
#include <string>
#include <utility>

#include "core/base/files.h"
#include "core/text/tokenizer/files/json_fields.h"
#include "core/text/tokenizer/files/tokenizer_classes.h"
#include "core/text/tokenizer/files/tokenizer_files.h"
#include "core/text/tokenizer/pipeline.h"

namespace pith::text {
namespace {

using Path = std::filesystem::path;

Path VocabularyFile(const Path& folder, Family family) {
  return folder / (family == Family::kWordPiece ? "vocab.txt" : "vocab.json");
}

// The error for a folder with no tokenizer.json and nothing that Pith reads in its place.
absl::Status NoTokenizer(const Path& folder, std::string_view lacks) {
  return Error(absl::StatusCode::kNotFound, "TOKENIZER_NOT_FOUND",
               Cat(Quote(folder.string()), " has ", lacks,
                   ". Save the tokenizer beside the model with tokenizer.save_pretrained()."));
}

absl::StatusOr<PipelineSpec> ReadVocabularyFiles(const Path& folder, Family family) {
  const Path path = VocabularyFile(folder, family);
  if (!IsFile(path)) {
    return NoTokenizer(folder, Cat("neither tokenizer.json nor ", path.filename().string()));
  }
  PipelineSpec spec;
  if (family == Family::kWordPiece) {
    PITH_ASSIGN_OR_RETURN(spec.vocabulary, ReadVocabTxt(path));
  } else {
    PITH_ASSIGN_OR_RETURN(spec.vocabulary, ReadVocabJson(path));
    PITH_ASSIGN_OR_RETURN(spec.model.emplace<BpeOptions>().merges,
                          ReadMergesTxt(folder / "merges.txt", spec.vocabulary));
  }
  return spec;
}

// Joins the added tokens of `config` to those of `spec`, and returns their ids. transformers
// numbers new tokens on from the vocabulary, whatever ids the files state. Where that differs from
// the stated id, nothing tells which one the model was trained with.
absl::StatusOr<Vocabulary> MergeAddedTokens(const TokenizerConfig& config, PipelineSpec& spec) {
  std::map<std::int32_t, AddedToken> by_id;
  for (const AddedToken& token : spec.added_tokens) by_id[token.id] = token;
  for (const AddedToken& token : config.added_tokens) {
    if (config.has_token_list || !by_id.contains(token.id)) by_id[token.id] = token;
  }

  spec.added_tokens.clear();
  Vocabulary ids;
  auto next_id = static_cast<std::int32_t>(spec.vocabulary.size() + spec.repeated_pieces.size());
  for (auto& [stated_id, token] : by_id) {
    if (token.content.empty() || ids.contains(token.content)) continue;
    const auto has_role = [&content = token.content](const auto& role) {
      return role.second == content;
    };
    token.special = token.special || config.extra_special_tokens.contains(token.content) ||
                    std::ranges::any_of(config.roles, has_role);
    const std::optional<std::int32_t> known_id = FindId(spec.vocabulary, token.content);
    token.id = known_id ? *known_id : next_id++;
    if (!known_id && !token.special && token.id != stated_id) {
      return absl::DataLossError(Cat("the vocabulary's next free id is ", token.id,
                                     " but the added token ", Quote(token.content), " has id ",
                                     stated_id, "."));
    }
    ids[token.content] = token.id;
    spec.added_tokens.push_back(std::move(token));
  }
  return ids;
}

// A Unigram vocabulary gives its special tokens the highest scores, so typed ones would be chosen.
void ReserveAllSpecialTokens(const TokenizerConfig& config, PipelineSpec& spec) {
  for (const AddedToken& token : spec.added_tokens) {
    if (token.special) spec.reserved_ids.push_back(token.id);
  }
  for (const std::string& token : config.extra_special_tokens) {
    if (const auto id = FindId(spec.vocabulary, token)) spec.reserved_ids.push_back(*id);
  }
  if (spec.unknown_id) spec.reserved_ids.push_back(*spec.unknown_id);
}

// Follows `spec` as it was written if `kind` is unset. An error's message is a cause for
// MalformedFile().
absl::StatusOr<std::unique_ptr<const Tokenizer>> Assemble(PipelineSpec spec, TokenizerConfig config,
                                                          std::optional<TokenizerClass> kind) {
  AddDefaultTokens(kind, FamilyOf(spec), config);
  PITH_ASSIGN_OR_RETURN(const Vocabulary added, MergeAddedTokens(config, spec));
  Vocabulary ids_by_role;
  for (const auto& [role, token] : config.roles) {
    const auto id = FindId(added.contains(token) ? added : spec.vocabulary, token);
    if (!id) continue;
    ids_by_role[role] = *id;
    if (role != "unk_token") spec.reserved_ids.push_back(*id);
  }
  spec.unknown_id = FindId(ids_by_role, "unk_token");
  spec.mask_id = FindId(ids_by_role, "mask_token");

  if (kind) PITH_RETURN_IF_ERROR(UseStepsOf(*kind, config, ids_by_role, spec));
  if (auto* unigram = std::get_if<UnigramOptions>(&spec.model)) {
    ReserveAllSpecialTokens(config, spec);
    if (unigram->unknown_id) spec.reserved_ids.push_back(*unigram->unknown_id);
    // A transformers class parses the scores in Python, which rounds them correctly.
    if (!kind) std::ranges::transform(unigram->scores, unigram->scores.begin(), AsTokenizersParses);
  }
  return MakePipeline(std::move(spec));
}

}  // namespace

absl::StatusOr<std::unique_ptr<const Tokenizer>> Tokenizer::Load(const Path& folder,
                                                                 Family fallback) try {
  PITH_ASSIGN_OR_RETURN(TokenizerConfig config, ReadTokenizerConfig(folder));
  std::optional<TokenizerClass> kind = FindClass(config, fallback);

  Path source = folder / "tokenizer.json";
  PipelineSpec spec;
  if (IsFile(source)) {
    PITH_ASSIGN_OR_RETURN(spec, ReadTokenizerJson(source));
  } else if (kind == TokenizerClass::kDebertaV2 && IsFile(folder / "spm.model")) {
    source = folder / "spm.model";
    PITH_ASSIGN_OR_RETURN(spec, ReadSentencePiece(source));
    // Published spm.model files lack the mask token, so transformers gives it the last id.
    const std::string& mask = config.roles.try_emplace("mask_token", "[MASK]").first->second;
    if (std::ranges::count(config.added_tokens, mask, &AddedToken::content) == 0) {
      config.added_tokens.push_back({.content = mask, .id = kMaxTokenId, .special = true});
    }
  } else if (kind && FamilyOf(*kind) != Family::kUnigram) {
    source = VocabularyFile(folder, FamilyOf(*kind));
    PITH_ASSIGN_OR_RETURN(spec, ReadVocabularyFiles(folder, FamilyOf(*kind)));
  } else if (kind || config.class_name.empty() || fallback == Family::kUnigram) {
    return NoTokenizer(folder, "no tokenizer.json");
  } else {
    return Unsupported(
        folder, Cat("the tokenizer class ", Quote(config.class_name), " without a tokenizer.json"));
  }

  if (kind && FamilyOf(*kind) != FamilyOf(spec)) kind.reset();
  auto tokenizer = Assemble(std::move(spec), std::move(config), kind);
  if (!tokenizer.ok()) return MalformedFile(source, Cat(tokenizer.status().message()));
  return tokenizer;
} catch (const std::bad_alloc&) {
  return Error(absl::StatusCode::kResourceExhausted, "OUT_OF_MEMORY",
               Cat("There is not enough memory to load the tokenizer in ", Quote(folder.string()),
                   ". Free some and try again."));
}

}  // namespace pith::text
