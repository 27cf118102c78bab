// Combines a folder's files into a tokenizer, as transformers' AutoTokenizer does.
#include "core/text/tokenizer/tokenizer.h"

#include <algorithm>
#include <new>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "core/base/files.h"
#include "core/text/tokenizer/files/added_token_lists.h"
#include "core/text/tokenizer/files/decoder_classes.h"
#include "core/text/tokenizer/files/input_settings.h"
#include "core/text/tokenizer/files/json_fields.h"
#include "core/text/tokenizer/files/tokenizer_classes.h"
#include "core/text/tokenizer/files/tokenizer_files.h"
#include "core/text/tokenizer/pipeline.h"

namespace pith::text {
namespace {

using Path = std::filesystem::path;

constexpr char kOtherSteps[] =
    "tokenizer.json has other steps than the tokenizer's class builds from tokenizer_config.json. "
    "Pith assumes transformers 5, which uses the class's; transformers 4 keeps most of the file's. "
    "To have the file followed, set tokenizer_class to PreTrainedTokenizerFast.";
constexpr char kStepsAsWritten[] =
    "Pith does not know the steps that this tokenizer_class builds for such a vocabulary. It "
    "assumes transformers 4, which follows tokenizer.json; transformers 5 may not. To have both "
    "follow the file, set tokenizer_class to PreTrainedTokenizerFast.";

Path VocabularyFile(const Path& folder, Family family) {
  return folder / (family == Family::kWordPiece ? "vocab.txt" : "vocab.json");
}

// The error for a folder with no tokenizer.json and nothing that Pith reads in its place.
absl::Status NoTokenizer(const Path& folder, std::string_view lacks) {
  return Error(absl::StatusCode::kNotFound, "TOKENIZER_NOT_FOUND",
               Cat(Quote(folder.string()), " has ", lacks,
                   ". Save the tokenizer beside the model with tokenizer.save_pretrained()."));
}

// Whether the older files say all that the class needs. They lack a decoder's start and end tokens.
bool HasVocabularyFiles(TokenizerClass kind, const TokenizerConfig& config) {
  const bool adds_ends = config.add_bos_token == true || config.add_eos_token == true;
  return FamilyOf(kind) != Family::kUnigram && kind != TokenizerClass::kLlama &&
         !(IsDecoderClass(kind) && adds_ends);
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

// A Unigram vocabulary gives its special tokens the highest scores, so typed ones would be chosen.
// So would those in a decoder's vocabulary, if it takes whole words or does not split them.
// A marker of one character, such as "@", has no other spelling as plain text.
void ReserveSpecialTokens(PipelineSpec& spec) {
  for (const std::vector<AddedToken>* tokens : {&spec.added_tokens, &spec.markers}) {
    for (const AddedToken& token : *tokens) {
      const bool has_other_spelling = DecodeUtf8(token.content).size() > 1;
      if (token.special && has_other_spelling) spec.reserved_ids.push_back(token.id);
    }
  }
  if (spec.unknown_id) spec.reserved_ids.push_back(*spec.unknown_id);
}

// What the steps of `spec` make of a sample that tells the usual ones apart.
auto BehaviourOf(const PipelineSpec& spec) {
  std::vector<std::string> words;
  const Chars sample = spec.normalizer(DecodeUtf8("Café, it's 12 很好 ﬁne!"));
  if (!sample.empty()) {
    spec.pre_tokenizer(sample, [&](CharSpan word) {
      words.emplace_back();
      for (const Char& c : word) AppendUtf8(c.code, words.back());
    });
  }
  return std::tuple(words, spec.post_processor.single, spec.post_processor.pair);
}

// Follows `spec` as it was written if `kind` is unset. `has_steps` says whether it came from
// tokenizer.json. An error's message is a cause for MalformedFile().
absl::StatusOr<std::unique_ptr<const Tokenizer>> Assemble(PipelineSpec spec, TokenizerConfig config,
                                                          std::optional<TokenizerClass> kind,
                                                          bool has_steps,
                                                          const TokenizerOptions& options) {
  spec.traits.reads_markers = options.read_markers || config.read_markers;
  spec.splits_special_tokens = config.split_special_tokens;
  spec.guards_tags = ServesDecoder(config);
  AddDefaultTokens(kind, FamilyOf(spec), config);
  PITH_ASSIGN_OR_RETURN(const Vocabulary added, MergeAddedTokens(config, kind.has_value(), spec));
  Vocabulary ids_by_role;
  for (const auto& [role, token] : config.roles) {
    const auto id = FindId(added.contains(token) ? added : spec.vocabulary, token);
    if (!id) continue;
    ids_by_role[role] = *id;
    if (role != "unk_token") spec.reserved_ids.push_back(*id);
  }
  spec.unknown_id = FindId(ids_by_role, "unk_token");
  spec.mask_id = FindId(ids_by_role, "mask_token");

  const bool cuts_start = config.cuts_start.value_or(spec.post_processor.cuts_start);
  if (kind) {
    const auto as_written = BehaviourOf(spec);
    PITH_RETURN_IF_ERROR(UseStepsOf(*kind, config, ids_by_role, spec));
    if (has_steps && BehaviourOf(spec) != as_written) spec.traits.notes.emplace_back(kOtherSteps);
  } else if (!HasPlainClass(config)) {
    spec.traits.notes.emplace_back(kStepsAsWritten);
  }
  spec.post_processor.cuts_start = cuts_start;
  SettleSegments(config, options.segment_types, spec);
  SettleMaxTokens(config, spec);

  const auto* bpe = std::get_if<BpeOptions>(&spec.model);
  if (bpe != nullptr && (bpe->ignore_merges || ServesDecoder(config))) ReserveSpecialTokens(spec);
  if (IsDecoderClass(kind)) NoteUnusedEnds(config, spec);
  if (auto* unigram = std::get_if<UnigramOptions>(&spec.model)) {
    ReserveSpecialTokens(spec);
    if (unigram->unknown_id) spec.reserved_ids.push_back(*unigram->unknown_id);
    // A transformers class parses the scores in Python, which rounds them correctly.
    if (!kind) std::ranges::transform(unigram->scores, unigram->scores.begin(), AsTokenizersParses);
  }
  return MakePipeline(std::move(spec));
}

}  // namespace

absl::Status Tokenizer::CheckSettings(const Path& folder, const Path& config_folder) {
  PITH_ASSIGN_OR_RETURN(const TokenizerConfig config, ReadTokenizerConfig(folder, config_folder));
  if (IgnoresTokenizerJson(config)) {
    return Unsupported(folder, Cat("the tokenizer_class ", Quote(config.class_name)));
  }
  if (config.unfollowed_setting.empty()) return absl::OkStatus();
  return Error(
      absl::StatusCode::kUnimplemented, "TOKENIZER_UNSUPPORTED",
      Cat(Quote((folder / "tokenizer_config.json").string()), " sets ", config.unfollowed_setting,
          ", which asks for files or code that Pith does not use. If the usual tokenizer "
          "files beside it are the right ones, remove that setting."));
}

absl::StatusOr<std::unique_ptr<const Tokenizer>> Tokenizer::Load(
    const Path& folder, Family fallback, const TokenizerOptions& options) try {
  const Path& config_folder = options.config_folder.empty() ? folder : options.config_folder;
  PITH_ASSIGN_OR_RETURN(TokenizerConfig config, ReadTokenizerConfig(folder, config_folder));
  std::optional<TokenizerClass> kind = FindClass(config, fallback);

  Path source = folder / "tokenizer.json";
  PipelineSpec spec;
  const bool has_steps = IsFile(source);
  if (has_steps) {
    PITH_ASSIGN_OR_RETURN(spec, ReadTokenizerJson(source));
  } else if (kind == TokenizerClass::kDebertaV2 && IsFile(folder / "spm.model")) {
    source = folder / "spm.model";
    PITH_ASSIGN_OR_RETURN(spec, ReadSentencePiece(source));
    // Published spm.model files lack the mask token, so transformers gives it the last id.
    const std::string& mask = config.roles.try_emplace("mask_token", "[MASK]").first->second;
    if (std::ranges::count(config.added_tokens, mask, &AddedToken::content) == 0) {
      config.added_tokens.push_back({.content = mask, .id = kMaxTokenId, .special = true});
    }
  } else if (kind && HasVocabularyFiles(*kind, config)) {
    source = VocabularyFile(folder, FamilyOf(*kind));
    PITH_ASSIGN_OR_RETURN(spec, ReadVocabularyFiles(folder, FamilyOf(*kind)));
  } else if (kind || config.class_name.empty() || fallback == Family::kUnigram) {
    return NoTokenizer(folder, "no tokenizer.json");
  } else {
    return Unsupported(
        folder, Cat("the tokenizer class ", Quote(config.class_name), " without a tokenizer.json"));
  }

  if (kind && FamilyOf(*kind) != FamilyOf(spec)) kind.reset();
  if (kind == TokenizerClass::kLlama && spec.is_byte_level) kind.reset();
  auto tokenizer = Assemble(std::move(spec), std::move(config), kind, has_steps, options);
  if (!tokenizer.ok()) return MalformedFile(source, Cat(tokenizer.status().message()));
  return tokenizer;
} catch (const std::bad_alloc&) {
  return Error(absl::StatusCode::kResourceExhausted, "OUT_OF_MEMORY",
               Cat("There is not enough memory to load the tokenizer in ", Quote(folder.string()),
                   ". Free some and try again."));
}

}  // namespace pith::text
