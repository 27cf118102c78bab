// Conversions between UTF-8 and code points.

#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace pith {

// Removes the first character from `text`, which must not be empty, and returns it. If `text` does
// not start with valid UTF-8, removes one byte and returns nothing.
std::optional<char32_t> TakeCodePoint(std::string_view& text);

// The offset of the first byte that is not valid UTF-8.
std::optional<std::size_t> FindInvalidUtf8(std::string_view text);

// Each invalid byte becomes U+FFFD.
std::u32string ToUtf32(std::string_view text);

std::string ToUtf8(char32_t code_point);
std::string ToUtf8(std::u32string_view text);

}  // namespace pith
