#include "core/checkpoint/safetensors_header.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <set>
#include <sstream>
#include <tuple>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "core/checkpoint/raw_file.h"

namespace pith::checkpoint {
namespace {

// Far above any real checkpoint. An entry takes many times more memory parsed than written.
constexpr std::size_t kMaxKeys = 100'000;
constexpr std::size_t kMaxRank = 64;
// nlohmann's syntax errors quote the preceding white space, at eight bytes a control character.
constexpr std::ptrdiff_t kMaxControlCharacters = 4'000'000;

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

// Builds the tensors from nlohmann's SAX events. It stops at the first one that does not fit the
// format, so the input decides neither how deep the parser nests nor what it allocates.
class HeaderReader final : public nlohmann::json::json_sax_t {
 public:
  explicit HeaderReader(std::string json) : input_(std::move(json)) {}

  absl::StatusOr<SafetensorsHeader> Read() && {
    // nlohmann skips a byte-order mark and stops at a zero byte, but the format allows neither.
    const bool parsed =
        !input_.view().starts_with('\xEF') && nlohmann::json::sax_parse(input_, this);
    PITH_RETURN_IF_ERROR(status_);
    if (!parsed || NextToken() < input_.view().size()) return Expected(next_);
    return SafetensorsHeader{.tensors = std::move(tensors_), .checksum = std::move(checksum_)};
  }

  bool start_object(std::size_t /*size*/) override {
    keys_.emplace_back();
    fields_ = {};
    return next_ == kObject && Expect(kKey);
  }

  bool key(std::string& text) override {
    if (keys_.back().size() == kMaxKeys)
      return Fail(Expected(Cat("at most ", kMaxKeys, " entries")));
    if (!keys_.back().insert(text).second) {
      return Fail(Fault("its header has the key ", Quote(text), " twice"));
    }
    if (keys_.size() == 1) {
      name_ = text;
      return Expect(kObject);
    }
    at_checksum_ = name_ == kMetadata && text == kChecksumKey;
    if (name_ == kMetadata || text == "dtype") return Expect(kString);
    if (text != "shape" && text != "data_offsets") {
      return Fail(Fault("tensor ", Quote(name_), " has the unknown field ", Quote(text)));
    }
    list_ = &(text == "shape" ? fields_.shape : fields_.offsets).emplace();
    return Expect(kList);
  }

  bool end_object() override {
    keys_.pop_back();
    if (keys_.empty()) return Expect(kEnd);
    if (name_ != kMetadata) status_ = AddTensor();
    return status_.ok() && Expect(kKey);
  }

  bool string(std::string& text) override {
    (at_checksum_ ? checksum_ : fields_.dtype) = std::move(text);
    return next_ == kString && Expect(kKey);
  }

  bool number_unsigned(std::uint64_t size) override {
    if (next_ != kSize || !std::in_range<std::int64_t>(size)) return false;
    if (list_->size() == kMaxRank) return Fail(Expected(Cat("at most ", kMaxRank, " numbers")));
    list_->push_back(static_cast<std::int64_t>(size));
    return Expect(kSize);
  }

  bool start_array(std::size_t /*size*/) override { return next_ == kList && Expect(kSize); }
  bool end_array() override { return Expect(kKey); }
  bool null() override { return next_ == kObject && name_ == kMetadata && Expect(kKey); }
  bool boolean(bool /*value*/) override { return false; }
  bool number_integer(std::int64_t /*negative*/) override { return false; }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return false; }
  bool binary(binary_t& /*value*/) override { return false; }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    if (absl::StrContains(error.what(), "invalid string")) next_ = "a JSON string in UTF-8";
    return false;
  }

 private:
  static constexpr std::string_view kMetadata = "__metadata__";
  // What may come next, in the words of the error if something else does.
  static constexpr std::string_view kObject = "a JSON object";
  static constexpr std::string_view kKey = "a string or the end of an object";
  static constexpr std::string_view kString = "a string";
  static constexpr std::string_view kList = "a list";
  static constexpr std::string_view kSize = "a whole number from 0 to 2^63 - 1";
  static constexpr std::string_view kEnd = "nothing more";

  struct Fields {
    std::optional<std::string> dtype;
    std::optional<std::vector<std::int64_t>> shape;
    std::optional<std::vector<std::int64_t>> offsets;
  };

  // Accepts the current event.
  bool Expect(std::string_view next) {
    next_ = next;
    accepted_bytes_ = input_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in);
    return true;
  }

  bool Fail(absl::Status status) {
    status_ = std::move(status);
    return false;
  }

  std::size_t NextToken() const {
    const std::string_view json = input_.view();
    return std::min(json.find_first_not_of(" \t\r\n,:", accepted_bytes_), json.size());
  }

  absl::Status Expected(std::string_view what) const {
    return Fault("its header should have ", what, " at byte ", NextToken());
  }

  absl::Status AddTensor() {
    auto& [dtype, shape, offsets] = fields_;
    if (!dtype) return Fault("tensor ", Quote(name_), " lacks its dtype");
    if (!shape) return Fault("tensor ", Quote(name_), " lacks its shape");
    if (!offsets) return Fault("tensor ", Quote(name_), " lacks its data_offsets");
    if (offsets->size() != 2 || offsets->front() > offsets->back()) {
      return Fault("the data_offsets of tensor ", Quote(name_), " are not a start and an end");
    }
    TensorInfo& tensor = tensors_[name_];
    tensor = {.dtype = *std::move(dtype),
              .shape = *std::move(shape),
              .offset = static_cast<std::uint64_t>(offsets->front()),
              .bytes = static_cast<std::uint64_t>(offsets->back() - offsets->front())};
    return CheckSize(name_, tensor);
  }

  std::istringstream input_;  // A stream, because SAX events carry no position.
  std::size_t accepted_bytes_ = 0;
  std::string_view next_ = kObject;
  std::vector<std::set<std::string>> keys_;  // Of each open object.
  std::string name_;                         // The latest top-level key.
  Fields fields_;
  std::vector<std::int64_t>* list_ = nullptr;  // The open list, in `fields_`.
  TensorMap tensors_;
  bool at_checksum_ = false;
  std::optional<std::string> checksum_;
  absl::Status status_;
};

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

absl::StatusOr<SafetensorsHeader> ParseSafetensorsHeader(std::string json) {
  if (std::ranges::count_if(json, absl::ascii_iscntrl) > kMaxControlCharacters) {
    return Fault("its header has more than ", kMaxControlCharacters, " control characters");
  }
  PITH_ASSIGN_OR_RETURN(SafetensorsHeader header, HeaderReader(std::move(json)).Read());
  PITH_ASSIGN_OR_RETURN(header.data_bytes, CoveredBytes(header));
  return header;
}

}  // namespace pith::checkpoint
