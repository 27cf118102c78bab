// Reads SentencePiece's ModelProto from the wire format, so that the engine does not need protobuf
// for a few fields.

#include <cmath>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "core/base/files.h"
#include "core/text/tokenizer/files/json_fields.h"
#include "core/text/tokenizer/files/tokenizer_files.h"
#include "core/text/tokenizer/steps/character_map.h"

namespace pith::text {
namespace {

struct WireField {
  std::uint64_t number = 0;
  std::uint64_t integer = 0;  // If it is a varint.
  std::string_view bytes;     // Otherwise.
};

bool TakeVarint(std::string_view& bytes, std::uint64_t& value) {
  value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<std::uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return true;
  }
  return false;
}

// Calls `visit` on each field of a message. Errors are causes for MalformedFile().
template <typename Visit>
absl::Status ForEachField(std::string_view message, Visit visit) {
  enum WireType : std::uint8_t { kVarint = 0, kEightBytes = 1, kDelimited = 2, kFourBytes = 5 };
  while (!message.empty()) {
    std::uint64_t tag = 0;
    bool whole = TakeVarint(message, tag);
    WireField field{.number = tag >> 3};
    const std::uint64_t type = tag & 7;
    std::uint64_t size = type == kFourBytes ? 4 : type == kEightBytes ? 8 : 0;
    if (size == 0) {
      whole = whole && (type == kVarint || type == kDelimited) &&
              TakeVarint(message, type == kVarint ? field.integer : size);
    }
    if (!whole || size > message.size()) {
      return absl::DataLossError("it is cut short, or is no SentencePiece model.");
    }
    field.bytes = message.substr(0, size);
    message.remove_prefix(size);
    PITH_RETURN_IF_ERROR(visit(field));
  }
  return absl::OkStatus();
}

absl::Status AddPiece(std::string_view message, PipelineSpec& spec) {
  constexpr std::uint64_t kControl = 3;
  std::vector<double>& scores = std::get<UnigramOptions>(spec.model).scores;
  const auto id = static_cast<std::int32_t>(scores.size());
  std::string_view text;
  float score = 0;
  bool is_control = false;
  PITH_RETURN_IF_ERROR(ForEachField(message, [&](const WireField& field) {
    if (field.number == 1) text = field.bytes;
    if (field.number == 2 && field.bytes.size() == 4) std::memcpy(&score, field.bytes.data(), 4);
    if (field.number == 3) is_control = field.integer == kControl;
    return absl::OkStatus();
  }));
  if (id > kMaxTokenId || text.empty() || ValidUtf8Prefix(text) < text.size() ||
      !std::isfinite(score) || !spec.vocabulary.try_emplace(AbslView(text), id).second) {
    return absl::DataLossError(Cat("piece ", id, " is not a new text with a score."));
  }
  scores.push_back(score);
  if (is_control) spec.reserved_ids.push_back(id);
  return absl::OkStatus();
}

absl::Status ReadModelProto(std::string_view message, PipelineSpec& spec) {
  constexpr std::uint64_t kUnigram = 1;
  const auto read_trainer = [](const WireField& field) {
    return field.number != 3 || field.integer == kUnigram
               ? absl::OkStatus()
               : absl::DataLossError("its model is not Unigram.");
  };
  const auto read_normalizer = [&](const WireField& field) -> absl::Status {
    if (field.number != 2 || field.bytes.empty()) return absl::OkStatus();
    PITH_ASSIGN_OR_RETURN(const Bounded<Normalizer> map, CharacterMapNormalizer(field.bytes));
    spec.character_map = map.step;
    return absl::OkStatus();
  };
  // The normaliser comes last, so a file that was cut between two fields lacks it.
  bool has_normalizer = false;
  PITH_RETURN_IF_ERROR(ForEachField(message, [&](const WireField& field) {
    if (field.number == 1) return AddPiece(field.bytes, spec);
    if (field.number == 2) return ForEachField(field.bytes, read_trainer);
    has_normalizer |= field.number == 3;
    return field.number == 3 ? ForEachField(field.bytes, read_normalizer) : absl::OkStatus();
  }));
  return has_normalizer ? absl::OkStatus() : absl::DataLossError("it is cut short.");
}

}  // namespace

absl::StatusOr<PipelineSpec> ReadSentencePiece(const std::filesystem::path& path) {
  constexpr std::size_t kMaxBytes = 30'000'000;
  PITH_ASSIGN_OR_RETURN(const std::string contents, ReadFile(path, kMaxBytes));
  PipelineSpec spec;
  spec.model.emplace<UnigramOptions>();
  const absl::Status status = ReadModelProto(contents, spec);
  if (!status.ok()) return MalformedFile(path, Cat(status.message()));
  return spec;
}

}  // namespace pith::text
