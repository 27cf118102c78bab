#include "core/text/tokenizer/files/json_fields.h"

#include <algorithm>
#include <string>

namespace pith::text {

const Json& Field(const Json& object, const char* key) {
  static const Json kNull;
  const auto& fields = object.get_ref<const Json::object_t&>();
  const auto field = fields.find(key);
  return field == fields.end() ? kNull : field->second;
}

absl::StatusOr<std::int32_t> ParseIndex(const std::filesystem::path& path, const Json& value,
                                        std::string_view what) {
  if (!value.is_number_unsigned() || value.get<std::uint64_t>() > kMaxTokenId) {
    return MalformedFile(path, Cat(what, " should be a whole number from 0 to ", kMaxTokenId, "."));
  }
  return value.get<std::int32_t>();
}

absl::StatusOr<Vocabulary> ParseVocabulary(const std::filesystem::path& path, const Json& object) {
  if (!object.is_object()) return MalformedFile(path, "the vocabulary should map tokens to ids.");
  Vocabulary vocabulary;
  vocabulary.reserve(object.size());
  for (const auto& [piece, id] : object.get_ref<const Json::object_t&>()) {
    PITH_ASSIGN_OR_RETURN(vocabulary[piece], ParseIndex(path, id, Cat("the id of ", Quote(piece))));
  }
  return vocabulary;
}

absl::StatusOr<AddedToken> ParseAddedToken(const std::filesystem::path& path, const Json& object,
                                           const Json& id) {
  AddedToken token;
  token.content = object.at("content").get<std::string>();
  PITH_ASSIGN_OR_RETURN(token.id, ParseIndex(path, id, Cat("the id of ", Quote(token.content))));
  token.special = OptionalField<bool>(object, "special").value_or(false);
  token.normalized = OptionalField<bool>(object, "normalized").value_or(!token.special);
  token.single_word = OptionalField<bool>(object, "single_word").value_or(false);
  token.strip_left = OptionalField<bool>(object, "lstrip").value_or(false);
  token.strip_right = OptionalField<bool>(object, "rstrip").value_or(false);
  return token;
}

absl::Status Unsupported(const std::filesystem::path& path, std::string_view feature) {
  return Error(
      absl::StatusCode::kUnimplemented, "TOKENIZER_UNSUPPORTED",
      Cat(Quote(path.string()), " needs ", feature,
          ", which Pith does not support. Use a model with the tokenizer of BERT, RoBERTa, "
          "XLM-RoBERTa, CamemBERT, DeBERTa-v2 or ModernBERT."));
}

absl::Status UnsupportedOption(const std::filesystem::path& path, std::string_view option,
                               std::string_view owner) {
  return Unsupported(path, Cat("the option ", Quote(option), " of ", owner));
}

absl::Status CheckOptions(const std::filesystem::path& path, const Json& step,
                          std::string_view owner, std::initializer_list<std::string_view> known) {
  for (const auto& [key, value] : step.get_ref<const Json::object_t&>()) {
    if (key != "type" && std::ranges::count(known, key) == 0) {
      return UnsupportedOption(path, key, owner);
    }
  }
  return absl::OkStatus();
}

}  // namespace pith::text
