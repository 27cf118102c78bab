#include <algorithm>
#include <cmath>
#include <set>
#include <string>

#include <absl/strings/numbers.h>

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
  constexpr const char* kRoles[] = {"bos_token", "cls_token", "eos_token", "mask_token",
                                    "pad_token", "sep_token", "unk_token"};
  for (const char* role : kRoles) {
    if (const Json& token = Field(root, role); !token.is_null()) {
      config.roles[role] = ContentOf(token);
    }
  }
  // A model may name special tokens of its own, as in "entity_token": "<e>".
  for (const auto& [key, value] : root.get_ref<const Json::object_t&>()) {
    const bool is_token = value.is_string() || value.contains("content");
    if (is_token && key.ends_with("_token") && std::ranges::count(kRoles, key) == 0) {
      config.extra_special_tokens.push_back(ContentOf(value));
    }
  }
  for (const char* list :
       {"model_specific_special_tokens", "extra_special_tokens", "additional_special_tokens"}) {
    for (const Json& token : Field(root, list))
      config.extra_special_tokens.push_back(ContentOf(token));
  }
}

// The settings that shape a model's input once the text is in tokens.
void ReadInputSettings(const Json& root, TokenizerConfig& config) {
  if (const Json& names = Field(root, "model_input_names"); names.is_array()) {
    config.sends_segments = std::count(names.begin(), names.end(), "token_type_ids") > 0;
  }
  const char* length_key = root.contains("model_max_length") ? "model_max_length" : "max_len";
  if (const Json& length = Field(root, length_key); !length.is_null()) {
    config.max_length = length.is_number() ? length.get<double>() : std::nan("");
  }
  if (const Json& side = Field(root, "truncation_side"); !side.is_null()) {
    config.cuts_start = side == "left";
  }
}

std::string FindUnfollowedSetting(const Json& root) {
  for (const char* key : {"fast_tokenizer_files", "gguf_file", "init_inputs", "merges", "vocab"}) {
    if (!Field(root, key).empty()) return key;
  }
  const Json& code = Field(root, "auto_map");
  return (code.is_array() && !code.empty()) || code.contains("AutoTokenizer") ? "auto_map" : "";
}

bool IsFromVersion5(const Json& model_config) {
  const Json& version = Field(model_config, "transformers_version");
  if (!version.is_string()) return false;
  const auto& text = version.get_ref<const std::string&>();
  int major = 0;
  return absl::SimpleAtoi(text.substr(0, text.find('.')), &major) && major >= 5;
}

void ReadOptions(const Json& root, TokenizerConfig& config) {
  const auto read = [&](const char* key, bool& option) {
    option = OptionalField<bool>(root, key).value_or(option);
  };
  read("tokenize_chinese_chars", config.split_ideographs);
  read("split_by_punct", config.split_by_punctuation);
  read("trim_offsets", config.trim_offsets);
  read("legacy", config.legacy);
  config.add_bos_token = OptionalField<bool>(root, "add_bos_token");
  config.add_eos_token = OptionalField<bool>(root, "add_eos_token");
  config.lower_case = OptionalField<bool>(root, "do_lower_case");
  config.strip_accents = OptionalField<bool>(root, "strip_accents");
  config.add_prefix_space = OptionalField<bool>(root, "add_prefix_space");
  config.split_special_tokens = Field(root, "split_special_tokens") == true;
  config.read_markers = Field(root, kReadMarkersKey) == true;
}

// `interpret` takes the file's path and its object.
template <typename Interpret>
absl::Status InterpretIfPresent(const std::filesystem::path& path, Interpret interpret) {
  if (!IsFile(path)) return absl::OkStatus();
  return InterpretJsonFile(path,
                           [&](const Json& root) -> absl::Status { return interpret(path, root); });
}

}  // namespace

absl::StatusOr<TokenizerConfig> ReadTokenizerConfig(const Path& folder, const Path& config_folder) {
  TokenizerConfig config;
  config.trained_with_segments = IsFile(folder / "pith_training.json");

  const auto read_config = [&](const Path& path, const Json& root) -> absl::Status {
    ReadClassName(root, config);
    ReadOptions(root, config);
    ReadInputSettings(root, config);
    if (root.contains(kStatesInputsKey)) config.trained_with_segments = false;
    config.unfollowed_setting = FindUnfollowedSetting(root);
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
    config.from_version_5 = IsFromVersion5(root);
    return absl::OkStatus();
  };
  const auto read_special_tokens = [&](const Path& /*path*/, const Json& root) {
    ReadSpecialTokens(root, config);
    return absl::OkStatus();
  };
  const auto read_added_tokens = [&](const Path& path, const Json& root) -> absl::Status {
    PITH_ASSIGN_OR_RETURN(const Vocabulary added, ParseVocabulary(path, root));
    const std::set special(config.extra_special_tokens.begin(), config.extra_special_tokens.end());
    for (const auto& [content, id] : added) {
      config.added_tokens.push_back(
          {.content = content, .id = id, .normalized = !special.contains(content)});
    }
    return absl::OkStatus();
  };

  PITH_RETURN_IF_ERROR(InterpretIfPresent(folder / "tokenizer_config.json", read_config));
  if (config.trained_with_segments) config.cuts_start = false;  // As its training did not.
  PITH_RETURN_IF_ERROR(InterpretIfPresent(config_folder / "config.json", read_model_config));
  // transformers ignores these two older files if tokenizer_config.json lists the added tokens.
  if (!config.has_token_list) {
    // In this order, since a token that only the map calls special is normalised all the same.
    PITH_RETURN_IF_ERROR(InterpretIfPresent(folder / "added_tokens.json", read_added_tokens));
    PITH_RETURN_IF_ERROR(
        InterpretIfPresent(folder / "special_tokens_map.json", read_special_tokens));
  }
  config.from_version_5 |= config.class_name == "TokenizersBackend";
  return config;
}

}  // namespace pith::text
