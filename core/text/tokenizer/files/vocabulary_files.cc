#include <algorithm>
#include <string>
#include <string_view>

#include "core/base/files.h"
#include "core/text/tokenizer/files/json_fields.h"
#include "core/text/tokenizer/files/tokenizer_files.h"

namespace pith::text {
namespace {

constexpr std::size_t kMaxFileBytes = 100'000'000;

std::string_view TrimEnd(std::string_view line) {
  Chars chars = DecodeUtf8(line);
  while (!chars.empty() && IsWhiteSpace(chars.back().code)) chars.pop_back();
  return line.substr(0, chars.empty() ? 0 : chars.back().end);
}

// Calls `visit(index, line)` on each line, less the white space at its end. An error from `visit`
// is reported as the cause of a malformed file.
template <typename Visit>
absl::Status ForEachLine(const std::filesystem::path& path, Visit visit) {
  PITH_ASSIGN_OR_RETURN(const std::string contents, ReadFile(path, kMaxFileBytes));
  std::string_view rest = WithoutByteOrderMark(contents);
  for (std::int32_t index = 0; !rest.empty(); ++index) {
    if (index > kMaxTokenId) return MalformedFile(path, "it has too many lines.");
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (ValidUtf8Prefix(line) < line.size()) {
      return MalformedFile(path, Cat("line ", index + 1, " is not UTF-8."));
    }
    if (const absl::Status status = visit(index, TrimEnd(line)); !status.ok()) {
      return MalformedFile(path, Cat("at line ", index + 1, ", ", status.message()));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Vocabulary> ReadVocabTxt(const std::filesystem::path& path) {
  Vocabulary vocabulary;
  PITH_RETURN_IF_ERROR(ForEachLine(path, [&](std::int32_t index, std::string_view piece) {
    // Published vocabularies repeat pieces, and the last one counts.
    vocabulary[AbslView(piece)] = index;
    return absl::OkStatus();
  }));
  return vocabulary;
}

absl::StatusOr<Vocabulary> ReadVocabJson(const std::filesystem::path& path) {
  return InterpretJsonFile(path, [&](const Json& root) { return ParseVocabulary(path, root); });
}

absl::StatusOr<std::vector<Merge>> ReadMergesTxt(const std::filesystem::path& path,
                                                 const Vocabulary& vocabulary) {
  std::vector<Merge> merges;
  const auto read_merge = [&](std::int32_t /*index*/, std::string_view line) -> absl::Status {
    if (line.empty() || line.starts_with("#version")) return absl::OkStatus();
    PITH_ASSIGN_OR_RETURN(merges.emplace_back(), ParseMerge(vocabulary, line));
    return absl::OkStatus();
  };
  PITH_RETURN_IF_ERROR(ForEachLine(path, read_merge));
  if (merges.empty()) return MalformedFile(path, "it holds no merges.");
  return merges;
}

}  // namespace pith::text
