#include "core/base/utf8.h"

#include <array>

#include <utf8proc.h>

namespace pith {

std::optional<char32_t> TakeCodePoint(std::string_view& text) {
  utf8proc_int32_t code_point = 0;
  const utf8proc_ssize_t length = utf8proc_iterate(
      reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code_point);
  text.remove_prefix(length < 0 ? 1 : length);
  return length < 0 ? std::nullopt : std::optional<char32_t>(code_point);
}

std::optional<std::size_t> FindInvalidUtf8(std::string_view text) {
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t offset = text.size() - rest.size();
    if (!TakeCodePoint(rest)) return offset;
  }
  return std::nullopt;
}

std::u32string ToUtf32(std::string_view text) {
  std::u32string decoded;
  while (!text.empty()) decoded += TakeCodePoint(text).value_or(U'\uFFFD');
  return decoded;
}

std::string ToUtf8(char32_t code_point) {
  std::array<utf8proc_uint8_t, 4> bytes = {};
  return {bytes.data(), bytes.data() + utf8proc_encode_char(code_point, bytes.data())};
}

std::string ToUtf8(std::u32string_view text) {
  std::string encoded;
  for (const char32_t code_point : text) encoded += ToUtf8(code_point);
  return encoded;
}

}  // namespace pith
