#include "client/command/terminal/printable.h"

#include <clocale>
#include <cstdint>
#include <cwchar>

#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>

#include "core/base/utf8.h"

namespace pith::cli {
namespace {

bool IsControl(char32_t c) { return c < 0x20 || (c >= 0x7F && c <= 0x9F); }

// Unicode's Bidi_Control characters, and the line and paragraph separators.
bool ChangesLayout(char32_t c) {
  return c == 0x061C || c == 0x200E || c == 0x200F || (c >= 0x2028 && c <= 0x202E) ||
         (c >= 0x2066 && c <= 0x2069);
}

std::string UnicodeEscape(std::uint32_t c) { return absl::StrFormat("\\u%04x", c); }
std::string ByteEscape(std::uint8_t byte) { return absl::StrFormat("\\x%02x", byte); }

}  // namespace

void UseUtf8Locale() { std::setlocale(LC_CTYPE, "C.UTF-8"); }

std::string Printable(char32_t character) {
  if (character == '\n') return "\\n";
  if (character == '\t') return "\\t";
  if (IsControl(character) && character < 0x80) return ByteEscape(character);
  if (IsControl(character) || ChangesLayout(character)) return UnicodeEscape(character);
  return ToUtf8(character);
}

std::string Printable(std::string_view text) {
  std::string printable;
  while (!text.empty()) {
    const char first = text.front();
    const auto character = TakeCodePoint(text);
    printable += character ? Printable(*character) : ByteEscape(first);
  }
  return printable;
}

std::string PrintableJson(std::string_view json) {
  std::string printable;
  for (const char32_t c : ToUtf32(json)) {
    printable += IsControl(c) || ChangesLayout(c) ? UnicodeEscape(c) : ToUtf8(c);
  }
  return printable;
}

std::string JsonString(std::string_view text) {
  const std::string escaped =
      absl::StrReplaceAll(std::string(text), {{"\\", "\\\\"}, {"\"", "\\\""}});
  return '"' + PrintableJson(escaped) + '"';
}

int Columns(char32_t character) {
  const int columns = wcwidth(static_cast<wchar_t>(character));
  return columns < 0 ? 1 : columns;
}

int Columns(std::string_view text) {
  int columns = 0;
  for (const char32_t c : ToUtf32(text)) columns += Columns(c);
  return columns;
}

}  // namespace pith::cli
