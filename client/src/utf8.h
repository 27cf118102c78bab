#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace pith::client_internal {

// Removes the first character from `text`, which must not be empty, and returns it. If `text` does
// not start with valid UTF-8, removes one byte and returns nothing.
std::optional<char32_t> TakeCodePoint(std::string_view& text);

// The offset of the first byte that is not valid UTF-8.
std::optional<std::size_t> FindInvalidUtf8(std::string_view text);

// Each invalid byte becomes U+FFFD.
std::u32string DecodeUtf8(std::string_view text);

void AppendUtf8(char32_t code_point, std::string& text);

}  // namespace pith::client_internal
