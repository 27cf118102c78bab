#include <string>

#include "core/base/files.h"
#include "core/text/tokenizer/files/json_fields.h"
#include "core/text/tokenizer/files/tokenizer_files.h"

namespace pith::text {
namespace {

using Path = std::filesystem::path;

// A token is written as its text, or as an object that holds it.
std::string ContentOf(const Json& token) {
  return (token.is_object() ? token.at("content") : token).get<std::string>();
}

void ReadClassName(const Json& root, TokenizerConfig& config) {
  constexpr std::string_view kFast = "Fast";
  std::string& name = config.class_name;
  name = OptionalField<std::string>(root, "tokenizer_class").value_or("");
  if (name.ends_with(kFast)) name.resize(name.size() - kFast.size());
}

void ReadSpecialTokens(const Json& root, TokenizerConfig& config) {
  for (const char* role : {"bos_token", "cls_token", "eos_token", "mask_token", "pad_token",
                           "sep_token", "unk_token"}) {
    if (const Json& token = Field(root, role); !token.is_null()) {
      config.roles[role] = ContentOf(token);
    }
  }
  for (const char* list : {"additional_special_tokens", "extra_special_tokens"}) {
    for (const Json& token : Field(root, list))
      config.extra_special_tokens.insert(ContentOf(token));
  }
}

void ReadOptions(const Json& root, TokenizerConfig& config) {
  const auto read = [&](const char* key, bool& option) {
    option = OptionalField<bool>(root, key).value_or(option);
  };
  read("tokenize_chinese_chars", config.split_ideographs);
  read("split_by_punct", config.split_by_punctuation);
  read("trim_offsets", config.trim_offsets);
  config.lower_case = OptionalField<bool>(root, "do_lower_case");
  config.strip_accents = OptionalField<bool>(root, "strip_accents");
  config.add_prefix_space = OptionalField<bool>(root, "add_prefix_space");
}

// `interpret` takes the file's path and its object.
template <typename Interpret>
absl::Status InterpretIfPresent(const std::filesystem::path& path, Interpret interpret) {
  if (!IsFile(path)) return absl::OkStatus();
  return InterpretJsonFile(path,
                           [&](const Json& root) -> absl::Status { return interpret(path, root); });
}

}  // namespace

absl::StatusOr<TokenizerConfig> ReadTokenizerConfig(const std::filesystem::path& folder) {
  TokenizerConfig config;

  const auto read_config = [&](const Path& path, const Json& root) -> absl::Status {
    ReadClassName(root, config);
    ReadOptions(root, config);
    ReadSpecialTokens(root, config);
    if (const Json& id = Field(root, "unk_id"); id.is_number_unsigned()) {
      PITH_ASSIGN_OR_RETURN(config.unknown_id, ParseIndex(path, id, "unk_id"));
    }
    const Json& added = Field(root, "added_tokens_decoder");
    config.has_token_list = !added.is_null();
    for (const auto& [key, token] : added.items()) {
      const Json id = Json::parse(key, /*cb=*/nullptr, /*allow_exceptions=*/false);
      PITH_ASSIGN_OR_RETURN(config.added_tokens.emplace_back(), ParseAddedToken(path, token, id));
    }
    return absl::OkStatus();
  };
  const auto read_model_config = [&](const Path& /*path*/, const Json& root) {
    if (config.class_name.empty()) ReadClassName(root, config);
    config.model_type = OptionalField<std::string>(root, "model_type").value_or("");
    return absl::OkStatus();
  };
  const auto read_special_tokens = [&](const Path& /*path*/, const Json& root) {
    ReadSpecialTokens(root, config);
    return absl::OkStatus();
  };
  const auto read_added_tokens = [&](const Path& path, const Json& root) -> absl::Status {
    PITH_ASSIGN_OR_RETURN(const Vocabulary added, ParseVocabulary(path, root));
    for (const auto& [content, id] : added) {
      config.added_tokens.push_back({.content = content, .id = id});
    }
    return absl::OkStatus();
  };

  PITH_RETURN_IF_ERROR(InterpretIfPresent(folder / "tokenizer_config.json", read_config));
  PITH_RETURN_IF_ERROR(InterpretIfPresent(folder / "config.json", read_model_config));
  // transformers ignores these two older files if tokenizer_config.json lists the added tokens.
  if (!config.has_token_list) {
    PITH_RETURN_IF_ERROR(
        InterpretIfPresent(folder / "special_tokens_map.json", read_special_tokens));
    PITH_RETURN_IF_ERROR(InterpretIfPresent(folder / "added_tokens.json", read_added_tokens));
  }
  return config;
}

}  // namespace pith::text
