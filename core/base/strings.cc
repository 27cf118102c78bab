#include "core/base/strings.h"

#include <absl/strings/str_format.h>
#include <utf8proc.h>

namespace pith {
namespace {

constexpr std::size_t kMaxQuotedBytes = 200;

bool NeedsEscape(utf8proc_int32_t code_point) {
  const utf8proc_category_t category = utf8proc_category(code_point);
  return category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_CF ||
         category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP;
}

}  // namespace

std::string Printable(std::string_view text, std::size_t max_bytes) {
  std::string result;
  while (!text.empty()) {
    if (result.size() >= max_bytes) return result + "…";
    utf8proc_int32_t code_point = 0;
    const utf8proc_ssize_t length = utf8proc_iterate(
        reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code_point);
    if (length < 0) {
      absl::StrAppendFormat(&result, "\\x%02x", static_cast<unsigned char>(text.front()));
    } else if (NeedsEscape(code_point)) {
      absl::StrAppendFormat(&result, "\\u%04x", code_point);
    } else {
      result += text.substr(0, length);
    }
    text.remove_prefix(length < 0 ? 1 : length);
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
