// Combines a folder's files into a tokenizer, as transformers' AutoTokenizer does.
#include "core/text/tokenizer.h"

#include <algorithm>
#include <array>
#include <map>
#include <new>
#include <string>
#include <utility>

#include "core/base/files.h"
#include "core/text/json_fields.h"
#include "core/text/pipeline.h"
#include "core/text/tokenizer_files.h"

namespace pith::text {
namespace {

using Path = std::filesystem::path;
using Roles = std::map<std::string, std::string>;

// The family whose standard steps a transformers class builds. Other classes have none, and are
// known only through their tokenizer.json.
std::optional<Family> FamilyOfClass(std::string_view name, Family fallback) {
  constexpr std::array<std::string_view, 3> kWordPiece = {"BertTokenizer", "DistilBertTokenizer",
                                                          "ElectraTokenizer"};
  if (name.empty()) return fallback;
  if (std::ranges::count(kWordPiece, name) > 0) return Family::kWordPiece;
  if (name == "RobertaTokenizer") return Family::kByteLevelBpe;
  return std::nullopt;
}

Family FamilyOf(const PipelineSpec& spec) {
  return std::holds_alternative<BpeOptions>(spec.model) ? Family::kByteLevelBpe
                                                        : Family::kWordPiece;
}

Roles DefaultRoles(Family family) {
  if (family == Family::kWordPiece) {
    return {{"cls_token", "[CLS]"},
            {"mask_token", "[MASK]"},
            {"pad_token", "[PAD]"},
            {"sep_token", "[SEP]"},
            {"unk_token", "[UNK]"}};
  }
  return {{"cls_token", "<s>"},
          {"mask_token", "<mask>"},
          {"pad_token", "<pad>"},
          {"sep_token", "</s>"},
          {"unk_token", "<unk>"}};
}

Path VocabularyFile(const Path& folder, Family family) {
  return folder / (family == Family::kWordPiece ? "vocab.txt" : "vocab.json");
}

absl::StatusOr<PipelineSpec> ReadVocabularyFiles(const Path& folder, Family family) {
  const Path path = VocabularyFile(folder, family);
  if (!IsFile(path)) {
    return Error(
        absl::StatusCode::kNotFound, "TOKENIZER_NOT_FOUND",
        Cat(Quote(folder.string()), " has neither tokenizer.json nor ", path.filename().string(),
            ". Save the tokenizer beside the model with tokenizer.save_pretrained()."));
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
  auto next_id = static_cast<std::int32_t>(spec.vocabulary.size());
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

// The BERT and RoBERTa classes keep only the vocabulary and the merges of tokenizer.json. They
// build the steps from tokenizer_config.json, and from their defaults where that is silent.
void UseStandardSteps(const TokenizerConfig& config, std::int32_t cls, std::int32_t sep,
                      PipelineSpec& spec) {
  if (auto* bpe = std::get_if<BpeOptions>(&spec.model)) {
    bpe->unknown_token.reset();
    spec.normalizer = PipelineSpec().normalizer;
    spec.pre_tokenizer = ByteLevelPreTokenizer({.add_prefix_space = config.add_prefix_space});
    spec.post_processor = RobertaPostProcessor(cls, sep, config.trim_offsets);
  } else {
    spec.model = WordPieceOptions{.unknown_token = config.roles.at("unk_token")};
    spec.normalizer = BertNormalizer(config.normalizer);
    spec.pre_tokenizer = BertPreTokenizer();
    spec.post_processor = BertPostProcessor(cls, sep);
  }
}

// An error's message is a cause for MalformedFile().
absl::StatusOr<std::unique_ptr<const Tokenizer>> Assemble(PipelineSpec spec, TokenizerConfig config,
                                                          bool standard_steps) {
  config.roles.merge(DefaultRoles(FamilyOf(spec)));
  PITH_ASSIGN_OR_RETURN(const Vocabulary added, MergeAddedTokens(config, spec));
  const auto id_of = [&](const std::string& token) {
    return RequireId(added.contains(token) ? added : spec.vocabulary, token);
  };
  for (const auto& [role, token] : config.roles) {
    const absl::StatusOr<std::int32_t> id = id_of(token);
    if (id.ok() && role != "unk_token") spec.reserved_ids.push_back(*id);
    if (id.ok() && role == "unk_token") spec.unknown_id = *id;
    if (id.ok() && role == "mask_token") spec.mask_id = *id;
  }
  if (standard_steps) {
    PITH_ASSIGN_OR_RETURN(const std::int32_t cls, id_of(config.roles.at("cls_token")));
    PITH_ASSIGN_OR_RETURN(const std::int32_t sep, id_of(config.roles.at("sep_token")));
    UseStandardSteps(config, cls, sep, spec);
  }
  return MakePipeline(std::move(spec));
}

}  // namespace

absl::StatusOr<std::unique_ptr<const Tokenizer>> Tokenizer::Load(const Path& folder,
                                                                 Family fallback) try {
  PITH_ASSIGN_OR_RETURN(TokenizerConfig config, ReadTokenizerConfig(folder));
  const std::optional<Family> family = FamilyOfClass(config.class_name, fallback);

  Path source = folder / "tokenizer.json";
  PipelineSpec spec;
  if (IsFile(source)) {
    PITH_ASSIGN_OR_RETURN(spec, ReadTokenizerJson(source));
  } else if (family) {
    source = VocabularyFile(folder, *family);
    PITH_ASSIGN_OR_RETURN(spec, ReadVocabularyFiles(folder, *family));
  } else {
    return Unsupported(
        folder, Cat("the tokenizer class ", Quote(config.class_name), " without a tokenizer.json"));
  }

  const bool standard_steps = family == FamilyOf(spec);
  auto tokenizer = Assemble(std::move(spec), std::move(config), standard_steps);
  if (!tokenizer.ok()) return MalformedFile(source, Cat(tokenizer.status().message()));
  return tokenizer;
} catch (const std::bad_alloc&) {
  return Error(absl::StatusCode::kResourceExhausted, "OUT_OF_MEMORY",
               Cat("There is not enough memory to load the tokenizer in ", Quote(folder.string()),
                   ". Free some and try again."));
}

}  // namespace pith::text
