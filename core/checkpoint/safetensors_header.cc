#include "core/checkpoint/safetensors_header.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <optional>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include <absl/functional/function_ref.h>
#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "core/checkpoint/raw_file.h"

namespace pith::checkpoint {
namespace {

// Far above any real checkpoint. An entry takes many times more memory parsed than written.
constexpr std::size_t kMaxKeys = 100'000;
constexpr std::size_t kMaxRank = 64;

// Reads JSON whose structure the caller knows. Unlike a general parser it stops at the first byte
// that does not fit, so the input decides neither how deep it nests nor what it allocates.
class JsonReader {
 public:
  explicit JsonReader(std::string_view text) : text_(text) {}

  bool Consume(std::string_view token) {
    SkipSpace();
    if (!text_.substr(position_).starts_with(token)) return false;
    position_ += token.size();
    return true;
  }

  absl::Status ReadEnd() {
    SkipSpace();
    return position_ == text_.size() ? absl::OkStatus() : Expected("nothing more");
  }

  absl::StatusOr<std::string> ReadString() {
    if (!Consume("\"")) return Expected("a string");
    const std::size_t start = --position_;
    std::size_t end = start + 1;
    while (end < text_.size() && text_[end] != '"') end += text_[end] == '\\' ? 2 : 1;
    nlohmann::json value = nlohmann::json::parse(text_.substr(start, end + 1 - start), nullptr,
                                                 /*allow_exceptions=*/false);
    if (!value.is_string()) return Expected("a JSON string in UTF-8");
    position_ = end + 1;
    return std::move(value.get_ref<std::string&>());
  }

  absl::StatusOr<std::vector<std::int64_t>> ReadSizes() {
    if (!Consume("[")) return Expected("a list");
    std::vector<std::int64_t> sizes;
    if (Consume("]")) return sizes;
    do {
      if (sizes.size() == kMaxRank) return Expected(Cat("at most ", kMaxRank, " numbers"));
      PITH_ASSIGN_OR_RETURN(sizes.emplace_back(), ReadSize());
    } while (Consume(","));
    if (!Consume("]")) return Expected("a comma or the end of a list of whole numbers");
    return sizes;
  }

  // Calls `read_value` after each key.
  absl::Status ReadObject(absl::FunctionRef<absl::Status(const std::string& key)> read_value) {
    if (!Consume("{")) return Expected("a JSON object");
    if (Consume("}")) return absl::OkStatus();
    std::set<std::string> keys;
    do {
      if (keys.size() == kMaxKeys) return Expected(Cat("at most ", kMaxKeys, " entries"));
      PITH_ASSIGN_OR_RETURN(std::string text, ReadString());
      const auto [key, is_new] = keys.insert(std::move(text));
      if (!is_new) return Fault("its header has the key ", Quote(*key), " twice");
      if (!Consume(":")) return Expected("a colon");
      PITH_RETURN_IF_ERROR(read_value(*key));
    } while (Consume(","));
    return Consume("}") ? absl::OkStatus() : Expected("a comma or the end of an object");
  }

 private:
  void SkipSpace() {
    position_ = std::min(text_.find_first_not_of(" \t\r\n", position_), text_.size());
  }

  absl::StatusOr<std::int64_t> ReadSize() {
    SkipSpace();
    const char* const start = text_.data() + position_;
    std::int64_t size = 0;
    const auto [end, error] = std::from_chars(start, text_.data() + text_.size(), size);
    if (error != std::errc() || *start == '-' || (*start == '0' && end - start > 1)) {
      return Expected("a whole number from 0 to 2^63 - 1");
    }
    position_ += end - start;
    return size;
  }

  absl::Status Expected(std::string_view what) const {
    return Fault("its header should have ", what, " at byte ", position_);
  }

  std::string_view text_;
  std::size_t position_ = 0;
};

std::optional<int> BitsPerElement(std::string_view dtype) {
  constexpr std::pair<std::string_view, int> kBits[] = {
      {"F4", 4},          {"F6_E2M3", 6}, {"F6_E3M2", 6}, {"BOOL", 8},    {"U8", 8},
      {"I8", 8},          {"F8_E4M3", 8}, {"F8_E5M2", 8}, {"F8_E8M0", 8}, {"F8_E4M3FNUZ", 8},
      {"F8_E5M2FNUZ", 8}, {"U16", 16},    {"I16", 16},    {"F16", 16},    {"BF16", 16},
      {"U32", 32},        {"I32", 32},    {"F32", 32},    {"U64", 64},    {"I64", 64},
      {"F64", 64},        {"C64", 64}};
  for (const auto& [name, bits] : kBits) {
    if (name == dtype) return bits;
  }
  return std::nullopt;
}

absl::Status CheckSize(std::string_view name, const TensorInfo& tensor) {
  const std::optional<int> element_bits = BitsPerElement(tensor.dtype);
  if (!element_bits) {
    return Fault("tensor ", Quote(name), " has the unknown dtype ", Quote(tensor.dtype));
  }
  // Zeros are left out of the product, so that an empty tensor's strides cannot overflow either.
  std::int64_t bits = *element_bits;
  bool is_empty = false;
  for (const std::int64_t size : tensor.shape) {
    if (size == 0) {
      is_empty = true;
    } else if (bits > std::numeric_limits<std::int64_t>::max() / size) {
      return Fault("the size of tensor ", Quote(name), " overflows");
    } else {
      bits *= size;
    }
  }
  if (is_empty) bits = 0;
  if (bits % 8 != 0) return Fault("tensor ", Quote(name), " does not end on a whole byte");
  if (std::cmp_not_equal(bits / 8, tensor.bytes)) {
    return Fault("tensor ", Quote(name), " has ", tensor.bytes,
                 " bytes but its shape and dtype need ", bits / 8);
  }
  return absl::OkStatus();
}

absl::StatusOr<TensorInfo> ReadTensor(JsonReader& reader, std::string_view name) {
  std::optional<std::string> dtype;
  std::optional<std::vector<std::int64_t>> shape;
  std::optional<std::vector<std::int64_t>> offsets;
  PITH_RETURN_IF_ERROR(reader.ReadObject([&](const std::string& key) -> absl::Status {
    if (key == "dtype") {
      PITH_ASSIGN_OR_RETURN(dtype, reader.ReadString());
    } else if (key == "shape") {
      PITH_ASSIGN_OR_RETURN(shape, reader.ReadSizes());
    } else if (key == "data_offsets") {
      PITH_ASSIGN_OR_RETURN(offsets, reader.ReadSizes());
    } else {
      return Fault("tensor ", Quote(name), " has the unknown field ", Quote(key));
    }
    return absl::OkStatus();
  }));
  if (!dtype) return Fault("tensor ", Quote(name), " lacks its dtype");
  if (!shape) return Fault("tensor ", Quote(name), " lacks its shape");
  if (!offsets) return Fault("tensor ", Quote(name), " lacks its data_offsets");
  if (offsets->size() != 2 || offsets->front() > offsets->back()) {
    return Fault("the data_offsets of tensor ", Quote(name), " are not a start and an end");
  }
  TensorInfo tensor = {.dtype = *std::move(dtype),
                       .shape = *std::move(shape),
                       .offset = static_cast<std::uint64_t>(offsets->front()),
                       .bytes = static_cast<std::uint64_t>(offsets->back() - offsets->front())};
  PITH_RETURN_IF_ERROR(CheckSize(name, tensor));
  return tensor;
}

absl::Status SkipMetadata(JsonReader& reader) {
  if (reader.Consume("null")) return absl::OkStatus();
  return reader.ReadObject([&](const std::string&) { return reader.ReadString().status(); });
}

// The length of the data, if the tensors lie end to end from its start.
absl::StatusOr<std::uint64_t> CoveredBytes(const SafetensorsHeader& header) {
  std::vector<std::tuple<std::uint64_t, std::uint64_t, std::string_view>> extents;
  extents.reserve(header.tensors.size());
  for (const auto& [name, tensor] : header.tensors) {
    extents.emplace_back(tensor.offset, tensor.bytes, name);
  }
  std::ranges::sort(extents);
  std::uint64_t end = 0;
  std::string_view previous;
  for (const auto& [offset, bytes, name] : extents) {
    if (offset < end) return Fault("tensors ", Quote(previous), " and ", Quote(name), " overlap");
    if (offset > end) {
      return Fault("it has a gap of ", offset - end, " bytes before tensor ", Quote(name));
    }
    end += bytes;
    previous = name;
  }
  return end;
}

}  // namespace

absl::StatusOr<SafetensorsHeader> ParseSafetensorsHeader(std::string_view json) {
  SafetensorsHeader header;
  JsonReader reader(json);
  PITH_RETURN_IF_ERROR(reader.ReadObject([&](const std::string& name) -> absl::Status {
    if (name == "__metadata__") return SkipMetadata(reader);
    PITH_ASSIGN_OR_RETURN(header.tensors[name], ReadTensor(reader, name));
    return absl::OkStatus();
  }));
  PITH_RETURN_IF_ERROR(reader.ReadEnd());
  PITH_ASSIGN_OR_RETURN(header.data_bytes, CoveredBytes(header));
  return header;
}

}  // namespace pith::checkpoint
