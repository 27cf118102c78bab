#include "core/base/strings.h"

#include <absl/strings/str_format.h>
#include <utf8proc.h>

#include "core/base/utf8.h"

namespace pith {
namespace {

constexpr std::size_t kMaxQuotedBytes = 200;

bool NeedsEscape(char32_t code_point) {
  const utf8proc_category_t category = utf8proc_category(code_point);
  return category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_CF ||
         category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP;
}

}  // namespace

std::string Printable(std::string_view text, std::size_t max_bytes) {
  std::string result;
  while (!text.empty()) {
    if (result.size() >= max_bytes) return result + "…";
    const auto first = static_cast<unsigned char>(text.front());
    const std::optional<char32_t> code_point = TakeCodePoint(text);
    if (!code_point) {
      absl::StrAppendFormat(&result, "\\x%02x", first);
    } else if (NeedsEscape(*code_point)) {
      absl::StrAppendFormat(&result, "\\u%04x", static_cast<std::uint32_t>(*code_point));
    } else {
      result += ToUtf8(*code_point);
    }
  }
  return result;
}

std::string Quote(std::string_view name) {
  return Cat("\"", Printable(name, kMaxQuotedBytes), "\"");
}

std::string FormatBytes(double bytes) {
  if (bytes >= 1e9) return absl::StrFormat("%.1f GB", bytes / 1e9);
  if (bytes >= 1e7) return absl::StrFormat("%.0f MB", bytes / 1e6);
  if (bytes >= 1e4) return absl::StrFormat("%.0f kB", bytes / 1e3);
  return absl::StrFormat("%.0f bytes", bytes);
}

}  // namespace pith
