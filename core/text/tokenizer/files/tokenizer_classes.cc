#include "core/text/tokenizer/files/tokenizer_classes.h"

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/text/tokenizer/files/decoder_classes.h"
#include "core/text/tokenizer/steps/replace.h"

namespace pith::text {
namespace {

struct ClassName {
  std::string_view name;
  // The model type that defaults to this class, if any does.
  std::string_view model_type;
  TokenizerClass kind;
  bool sends_segments = false;
};

constexpr ClassName kClassNames[] = {
    {"BertTokenizer", "bert", TokenizerClass::kBert, true},
    {"DistilBertTokenizer", "distilbert", TokenizerClass::kBert},
    {"ElectraTokenizer", "electra", TokenizerClass::kBert, true},
    {"RobertaTokenizer", "roberta", TokenizerClass::kRoberta},
    {"XLMRobertaTokenizer", "xlm-roberta", TokenizerClass::kXlmRoberta},
    {"CamembertTokenizer", "camembert", TokenizerClass::kCamembert},
    {"DebertaV2Tokenizer", "deberta-v2", TokenizerClass::kDebertaV2, true},
    // Other names for BERT's and RoBERTa's.
    {"LayoutLMTokenizer", "", TokenizerClass::kBert, true},
    {"LxmertTokenizer", "", TokenizerClass::kBert, true},
    {"MobileBertTokenizer", "", TokenizerClass::kBert, true},
    {"SqueezeBertTokenizer", "", TokenizerClass::kBert, true},
    {"BartTokenizer", "", TokenizerClass::kRoberta},
    {"LEDTokenizer", "", TokenizerClass::kRoberta},
    {"LongformerTokenizer", "", TokenizerClass::kRoberta},
    {"MvpTokenizer", "", TokenizerClass::kRoberta}};

// transformers' classes for text that are written in Python, less "Tokenizer".
constexpr std::string_view kPythonClasses[] = {"Bartpho",  "BertGeneration", "BertJapanese",
                                               "Bertweet", "BioGpt",         "BlenderbotSmall",
                                               "ByT5",     "CTRL",           "Canine",
                                               "Cpm",      "CpmAnt",         "Esm",
                                               "FSMT",     "Flaubert",       "GPTNeoXJapanese",
                                               "GPTSw3",   "M2M100",         "Marian",
                                               "MyT5",     "PLBart",         "Perceiver",
                                               "Phobert",  "ProphetNet",     "RoCBert",
                                               "Siglip",   "Tapas",          "XLM"};

// For these model types, transformers ignores the class that the files name.
bool HasNoClass(const TokenizerConfig& config) { return config.model_type == "modernbert"; }

const ClassName* FindClassName(const TokenizerConfig& config) {
  if (HasNoClass(config)) return nullptr;
  for (const ClassName& entry : kClassNames) {
    const bool is_default = !entry.model_type.empty() && entry.model_type == config.model_type;
    if (config.class_name.empty() ? is_default : entry.name == config.class_name) return &entry;
  }
  return nullptr;
}

// The lowest id of `piece`, which a Unigram vocabulary may list twice.
std::optional<std::int32_t> FirstIdOf(const PipelineSpec& spec, const std::string& piece) {
  for (const auto& [id, repeated] : spec.repeated_pieces) {
    if (repeated == piece) return id;
  }
  return FindId(spec.vocabulary, piece);
}

void UseXlmRobertaSteps(const TokenizerConfig& config, PipelineSpec& spec) {
  using enum MetaspaceOptions::Prepend;
  spec.normalizer = spec.character_map ? spec.character_map : NormalizerSequence({});
  const auto prepend = config.add_prefix_space.value_or(true) ? kAlways : kNever;
  spec.pre_tokenizer =
      PreTokenizerSequence({WhiteSpacePreTokenizer(), MetaspacePreTokenizer({.prepend = prepend})});
}

void UseDebertaSteps(const TokenizerConfig& config, PipelineSpec& spec) {
  using enum MetaspaceOptions::Prepend;
  const auto to_space = [](std::string_view expression) {
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): both expressions are known.
    return ReplaceNormalizer(KnownPattern(expression).value(), " ");
  };
  const Normalizer strip = StripNormalizer({.left = false});
  spec.normalizer = spec.character_map
                        ? NormalizerSequence({spec.character_map, strip, to_space(" {2,}")})
                        : NormalizerSequence({to_space(R"(\s{2,}|[\n\r\t])"), ToNfc, strip});
  if (config.lower_case.value_or(false)) {
    spec.normalizer = NormalizerSequence({ToLowerCase, spec.normalizer});
  }
  const auto prepend = config.add_prefix_space.value_or(true) ? kAlways : kFirst;
  spec.pre_tokenizer = MetaspacePreTokenizer({.prepend = prepend});
  if (config.split_by_punctuation) {
    spec.pre_tokenizer = PreTokenizerSequence({PunctuationPreTokenizer(), spec.pre_tokenizer});
  }
}

std::int32_t UnknownIdOf(TokenizerClass kind, const TokenizerConfig& config,
                         const PipelineSpec& spec) {
  if (kind == TokenizerClass::kXlmRoberta) return 3;
  const std::optional<std::int32_t> id = FirstIdOf(spec, config.roles.at("unk_token"));
  if (kind == TokenizerClass::kCamembert) return id.value_or(0);
  return id && std::get<UnigramOptions>(spec.model).scores[*id] == 0 ? *id : config.unknown_id;
}

}  // namespace

std::optional<TokenizerClass> FindClass(const TokenizerConfig& config, Family fallback) {
  if (const std::optional<TokenizerClass> kind = FindDecoderClass(config)) return kind;
  if (const ClassName* entry = FindClassName(config)) return entry->kind;
  if (HasNoClass(config) || ServesDecoder(config) || !config.class_name.empty() ||
      fallback == Family::kUnigram) {
    return std::nullopt;
  }
  return fallback == Family::kWordPiece ? TokenizerClass::kBert : TokenizerClass::kRoberta;
}

bool IgnoresTokenizerJson(const TokenizerConfig& config) {
  return !HasNoClass(config) && std::ranges::any_of(kPythonClasses, [&](std::string_view name) {
    return config.class_name == Cat(name, "Tokenizer");
  });
}

bool HasPlainClass(const TokenizerConfig& config) {
  constexpr std::string_view kPlain[] = {"PreTrainedTokenizer", "PythonBackend",
                                         "TokenizersBackend"};
  if (ServesDecoder(config) && (config.class_name.empty() || FindDecoderClass(config))) return true;
  return HasNoClass(config) || std::ranges::count(kPlain, config.class_name) > 0;
}

std::optional<bool> ClassSendsSegments(const TokenizerConfig& config) {
  if (HasNoClass(config)) return std::nullopt;
  // Their steps come from tokenizer.json, but they have model_input_names of their own.
  if (config.class_name == "MPNetTokenizer") return false;
  if (config.class_name == "ConvBertTokenizer" || config.class_name.starts_with("DPR")) return true;
  const ClassName* entry = FindClassName(config);
  return entry == nullptr ? std::nullopt : std::optional(entry->sends_segments);
}

Family FamilyOf(TokenizerClass kind) {
  if (kind == TokenizerClass::kBert) return Family::kWordPiece;
  return kind == TokenizerClass::kRoberta || IsDecoderClass(kind) ? Family::kByteLevelBpe
                                                                  : Family::kUnigram;
}

Family FamilyOf(const PipelineSpec& spec) {
  if (std::holds_alternative<WordPieceOptions>(spec.model)) return Family::kWordPiece;
  return std::holds_alternative<BpeOptions>(spec.model) ? Family::kByteLevelBpe : Family::kUnigram;
}

void AddDefaultTokens(std::optional<TokenizerClass> kind, Family family, TokenizerConfig& config) {
  if (IsDecoderClass(kind) || (!kind && ServesDecoder(config)))
    return AddDecoderTokens(kind, config);
  const bool as_deberta =
      kind ? kind == TokenizerClass::kDebertaV2 : config.model_type == "deberta-v2";
  if (family == Family::kWordPiece || as_deberta || HasNoClass(config)) {
    config.roles.insert({{"cls_token", "[CLS]"},
                         {"mask_token", "[MASK]"},
                         {"pad_token", "[PAD]"},
                         {"sep_token", "[SEP]"},
                         {"unk_token", "[UNK]"}});
    return;
  }
  config.roles.insert({{"cls_token", "<s>"},
                       {"mask_token", "<mask>"},
                       {"pad_token", "<pad>"},
                       {"sep_token", "</s>"},
                       {"unk_token", "<unk>"}});
  if (family == Family::kUnigram)
    config.roles.insert({{"bos_token", "<s>"}, {"eos_token", "</s>"}});
  if (kind == TokenizerClass::kCamembert) {
    config.extra_special_tokens.insert(config.extra_special_tokens.end(),
                                       {"<s>NOTUSED", "</s>NOTUSED", "<unk>NOTUSED"});
  }
}

absl::Status UseStepsOf(TokenizerClass kind, const TokenizerConfig& config, const Vocabulary& ids,
                        PipelineSpec& spec) {
  if (IsDecoderClass(kind)) {
    UseDecoderSteps(kind, config, spec);
    return absl::OkStatus();
  }
  const auto id_of = [&](const char* role) -> absl::StatusOr<std::int32_t> {
    if (const std::optional<std::int32_t> id = FindId(ids, role)) return *id;
    return MissingToken(config.roles.at(role));
  };
  const bool as_xlm = kind == TokenizerClass::kXlmRoberta || kind == TokenizerClass::kCamembert;
  PITH_ASSIGN_OR_RETURN(const std::int32_t cls, id_of(as_xlm ? "bos_token" : "cls_token"));
  PITH_ASSIGN_OR_RETURN(const std::int32_t sep, id_of(as_xlm ? "eos_token" : "sep_token"));

  if (auto* unigram = std::get_if<UnigramOptions>(&spec.model)) {
    unigram->unknown_id = UnknownIdOf(kind, config, spec);
    unigram->byte_fallback = false;
  }
  switch (kind) {
    case TokenizerClass::kBert:
      spec.model = WordPieceOptions{.unknown_token = config.roles.at("unk_token")};
      spec.normalizer = BertNormalizer({.split_ideographs = config.split_ideographs,
                                        .strip_accents = config.strip_accents,
                                        .lower_case = config.lower_case.value_or(true)});
      spec.pre_tokenizer = BertPreTokenizer();
      spec.post_processor = BertPostProcessor(cls, sep);
      break;
    case TokenizerClass::kRoberta:
      spec.model = BpeOptions{.merges = std::move(std::get<BpeOptions>(spec.model).merges)};
      spec.normalizer = NormalizerSequence({});
      spec.pre_tokenizer =
          ByteLevelPreTokenizer({.add_prefix_space = config.add_prefix_space.value_or(false)});
      spec.post_processor = RobertaPostProcessor(cls, sep, config.trim_offsets);
      break;
    case TokenizerClass::kXlmRoberta:
    case TokenizerClass::kCamembert:
      UseXlmRobertaSteps(config, spec);
      spec.post_processor = RobertaPostProcessor(cls, sep, /*trim_offsets=*/false);
      break;
    default:
      UseDebertaSteps(config, spec);
      spec.post_processor = BertPostProcessor(cls, sep);
      break;
  }
  return absl::OkStatus();
}

}  // namespace pith::text
