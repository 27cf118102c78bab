#include "core/base/json.h"

#include <string>

#include "core/base/files.h"

namespace pith {
namespace {

constexpr int kMaxDepth = 64;

// Done on the raw text because nlohmann's parser callback takes quadratic time on long arrays.
bool NestsTooDeeply(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size() && depth <= kMaxDepth; ++i) {
    const char c = text[i];
    if (in_string) {
      if (c == '\\') ++i;
      in_string = c != '"';
    } else if (c == '"') {
      in_string = true;
    } else if (c == '[' || c == '{') {
      ++depth;
    } else if (c == ']' || c == '}') {
      --depth;
    }
  }
  return depth > kMaxDepth;
}

// An error's message is a cause for MalformedFile().
absl::StatusOr<nlohmann::json> ParseJsonObject(const std::string& text) {
  if (NestsTooDeeply(text)) {
    return absl::InvalidArgumentError(Cat("it nests more than ", kMaxDepth, " levels deep."));
  }
  try {
    nlohmann::json object = nlohmann::json::parse(text);
    if (!object.is_object()) return absl::InvalidArgumentError("it should hold one JSON object.");
    return object;
  } catch (const nlohmann::json::exception& exception) {
    return absl::InvalidArgumentError(
        Cat("it is not JSON in UTF-8 (", Printable(exception.what(), 300), ")."));
  }
}

}  // namespace

absl::Status MalformedFile(const std::filesystem::path& path, std::string_view cause) {
  return Error(
      absl::StatusCode::kDataLoss, "FILE_MALFORMED",
      Cat(Quote(path.string()), " is malformed: ", cause, " Download or export the model again."));
}

absl::StatusOr<nlohmann::json> ReadJsonObject(const std::filesystem::path& path,
                                              std::size_t max_bytes) {
  PITH_ASSIGN_OR_RETURN(const std::string text, ReadFile(path, max_bytes));
  absl::StatusOr<nlohmann::json> object = ParseJsonObject(text);
  if (!object.ok()) return MalformedFile(path, Cat(object.status().message()));
  return object;
}

absl::StatusOr<std::string> ReadMessageFile(const std::filesystem::path& path,
                                            const std::string& name) {
  constexpr std::size_t kMaxBytes = 4 << 20;
  PITH_ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMaxBytes));
  const absl::StatusOr<nlohmann::json> object = ParseJsonObject(text);
  if (!object.ok()) {
    return InvalidArgument(
        "FILE_MALFORMED",
        Cat(Quote(path.string()), " is malformed: ", object.status().message(), " Correct it."));
  }
  return (object->size() == 1 && object->contains(name) ? object->at(name) : *object).dump();
}

}  // namespace pith
