// Readers for JSON fields that several tokenizer files share. Call them within InterpretJsonFile(),
// which catches the exception that a wrong type throws.
#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/json.h"
#include "core/text/tokenizer/steps/added_tokens.h"
#include "core/text/tokenizer/steps/vocabulary.h"

namespace pith::text {

using Json = nlohmann::json;

// The value of `key`, which is null if `object` lacks it.
const Json& Field(const Json& object, const char* key);

// Unset if the field is absent or null.
template <typename T>
std::optional<T> OptionalField(const Json& object, const char* key) {
  const Json& value = Field(object, key);
  return value.is_null() ? std::nullopt : std::optional(value.get<T>());
}

inline std::string TypeOf(const Json& step) { return step.at("type").get<std::string>(); }

// A whole number in [0, kMaxTokenId]. `what` names it in the error.
absl::StatusOr<std::int32_t> ParseIndex(const std::filesystem::path& path, const Json& value,
                                        std::string_view what);

absl::StatusOr<Vocabulary> ParseVocabulary(const std::filesystem::path& path, const Json& object);

absl::StatusOr<AddedToken> ParseAddedToken(const std::filesystem::path& path, const Json& object,
                                           const Json& id);

// The error for a `feature`, such as `the normalizer "ByteLevel"`, that `path` asks for and Pith
// lacks.
absl::Status Unsupported(const std::filesystem::path& path, std::string_view feature);

absl::Status UnsupportedOption(const std::filesystem::path& path, std::string_view option,
                               std::string_view owner);

// Fails if `step` has a field other than "type" and those in `known`. `owner` names it in the
// error.
absl::Status CheckOptions(const std::filesystem::path& path, const Json& step,
                          std::string_view owner, std::initializer_list<std::string_view> known);

}  // namespace pith::text
