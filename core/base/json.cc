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

}  // namespace

absl::Status MalformedFile(const std::filesystem::path& path, std::string_view cause) {
  return Error(
      absl::StatusCode::kDataLoss, "FILE_MALFORMED",
      Cat(Quote(path.string()), " is malformed: ", cause, " Download or export the model again."));
}

absl::StatusOr<nlohmann::json> ReadJsonObject(const std::filesystem::path& path,
                                              std::size_t max_bytes) {
  PITH_ASSIGN_OR_RETURN(const std::string text, ReadFile(path, max_bytes));
  if (NestsTooDeeply(text)) {
    return MalformedFile(path, Cat("it nests more than ", kMaxDepth, " levels deep."));
  }
  try {
    nlohmann::json object = nlohmann::json::parse(text);
    if (!object.is_object()) return MalformedFile(path, "it should hold one JSON object.");
    return object;
  } catch (const nlohmann::json::exception& exception) {
    return MalformedFile(path,
                         Cat("it is not JSON in UTF-8 (", Printable(exception.what(), 300), ")."));
  }
}

}  // namespace pith
