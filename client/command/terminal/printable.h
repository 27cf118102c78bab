// Escapes text from users and servers, so that it cannot control a terminal or reorder its display.
#pragma once

#include <string>
#include <string_view>

namespace pith::cli {

// Selects the C.UTF-8 locale, for wcwidth() and towlower(). Call it before any thread starts.
void UseUtf8Locale();

// `text` on one line, with control characters, direction-changing characters and invalid bytes
// written as escapes such as \x1b and \u202e.
std::string Printable(std::string_view text);
std::string Printable(char32_t character);

// The same characters as JSON escapes, which leaves the value of `json` as it was.
std::string PrintableJson(std::string_view json);

// `text` as a printable JSON string. Invalid bytes become U+FFFD.
std::string JsonString(std::string_view text);

// The terminal columns that printable text takes.
int Columns(std::string_view text);
int Columns(char32_t character);

}  // namespace pith::cli
