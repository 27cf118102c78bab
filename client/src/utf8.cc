#include "client/src/utf8.h"

#include <array>
#include <bit>

namespace pith::client_internal {
namespace {

// The smallest code point that needs each length in bytes.
constexpr std::array<char32_t, 5> kSmallest = {0, 0, 0x80, 0x800, 0x10000};

}  // namespace

std::optional<char32_t> TakeCodePoint(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text.front());
  text.remove_prefix(1);
  const std::size_t length = std::countl_one(lead);
  if (length == 0) return lead;
  if (length == 1 || length > 4 || text.size() < length - 1) return std::nullopt;

  char32_t value = lead & (0x7F >> length);
  for (const char byte : text.substr(0, length - 1)) {
    if ((byte & 0xC0) != 0x80) return std::nullopt;
    value = value << 6 | (byte & 0x3F);
  }
  const bool surrogate = value >= 0xD800 && value <= 0xDFFF;
  if (value < kSmallest[length] || value > 0x10FFFF || surrogate) return std::nullopt;
  text.remove_prefix(length - 1);
  return value;
}

std::optional<std::size_t> FindInvalidUtf8(std::string_view text) {
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t offset = text.size() - rest.size();
    if (!TakeCodePoint(rest)) return offset;
  }
  return std::nullopt;
}

std::u32string DecodeUtf8(std::string_view text) {
  std::u32string decoded;
  while (!text.empty()) decoded += TakeCodePoint(text).value_or(U'\uFFFD');
  return decoded;
}

void AppendUtf8(char32_t code_point, std::string& text) {
  int length = 4;
  while (code_point < kSmallest[length]) --length;
  const int lead_bits = length == 1 ? 0 : 0xFF00 >> length;
  text += static_cast<char>(lead_bits | code_point >> (6 * (length - 1)));
  for (int shift = 6 * (length - 2); shift >= 0; shift -= 6) {
    text += static_cast<char>(0x80 | (code_point >> shift & 0x3F));
  }
}

}  // namespace pith::client_internal
