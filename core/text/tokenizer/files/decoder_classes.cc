#include "core/text/tokenizer/files/decoder_classes.h"

#include "core/text/unicode/normal_forms.h"

namespace pith::text {

bool ServesDecoder(const TokenizerConfig& config) {
  return config.model_type == "llama" || config.model_type == "qwen2" ||
         config.model_type == "qwen3";
}

bool IsDecoderClass(std::optional<TokenizerClass> kind) {
  return kind == TokenizerClass::kGpt2 || kind == TokenizerClass::kQwen2 ||
         kind == TokenizerClass::kLlama;
}

std::optional<TokenizerClass> FindDecoderClass(const TokenizerConfig& config) {
  if (!ServesDecoder(config)) return std::nullopt;
  const std::string& name = config.class_name;
  // For qwen2, transformers ignores the class that the files name.
  if (config.model_type == "qwen2" || name == "Qwen2Tokenizer" ||
      (config.model_type == "qwen3" && name.empty())) {
    return TokenizerClass::kQwen2;
  }
  if (name == "GPT2Tokenizer") return TokenizerClass::kGpt2;
  return name == "LlamaTokenizer" ? std::optional(TokenizerClass::kLlama) : std::nullopt;
}

void AddDecoderTokens(std::optional<TokenizerClass> kind, TokenizerConfig& config) {
  if (kind == TokenizerClass::kLlama) {
    config.roles.insert({{"bos_token", "<s>"}, {"eos_token", "</s>"}, {"unk_token", "<unk>"}});
  } else if (kind) {
    const char* own = kind == TokenizerClass::kGpt2 ? "bos_token" : "pad_token";
    for (const char* role : {own, "eos_token", "unk_token"}) {
      config.roles.emplace(role, "<|endoftext|>");
    }
  }
}

void UseDecoderSteps(TokenizerClass kind, const TokenizerConfig& config, PipelineSpec& spec) {
  const bool llama = kind == TokenizerClass::kLlama;
  auto& bpe = std::get<BpeOptions>(spec.model);
  bpe.unknown_token.reset();
  bpe.byte_fallback = llama;
  bpe.ignore_merges = false;
  const bool prefix = config.add_prefix_space.value_or(llama);
  spec.normalizer = kind == TokenizerClass::kQwen2 ? ToNfc : NormalizerSequence({});
  if (llama) {
    using enum MetaspaceOptions::Prepend;
    const auto prepend = config.legacy ? kAlways : kFirst;
    spec.pre_tokenizer =
        MetaspacePreTokenizer({.prepend = prefix ? prepend : kNever, .split = false});
  } else if (kind == TokenizerClass::kGpt2) {
    spec.pre_tokenizer = ByteLevelPreTokenizer({.add_prefix_space = prefix});
  } else {
    spec.pre_tokenizer = PreTokenizerSequence(
        {PatternPreTokenizer(Qwen2WordLength),
         ByteLevelPreTokenizer({.add_prefix_space = prefix, .use_regex = false})});
  }
}

void NoteUnusedEnds(const TokenizerConfig& config, PipelineSpec& spec) {
  const std::vector<Slot>& slots = spec.post_processor.single;
  const bool starts = !slots.front().segment;
  const bool ends = !slots.back().segment;
  if (config.add_bos_token.value_or(starts) == starts &&
      config.add_eos_token.value_or(ends) == ends) {
    return;
  }
  spec.traits.notes.emplace_back(
      "add_bos_token or add_eos_token in tokenizer_config.json disagrees with the post_processor "
      "of "
      "tokenizer.json. Pith assumes transformers 5, which follows the latter; transformers 4 may "
      "follow the former. To have both, save the tokenizer again with transformers 4.");
}

}  // namespace pith::text
