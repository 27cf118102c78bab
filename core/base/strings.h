#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>

#include <absl/strings/str_cat.h>
#include <absl/strings/string_view.h>

namespace pith {

// Debian builds Abseil with a string_view of its own, which the standard one does not convert to.
inline absl::string_view AbslView(std::string_view text) { return {text.data(), text.size()}; }

// absl::StrCat that also takes std::string_view.
template <typename... Pieces>
std::string Cat(const Pieces&... pieces) {
  const auto adapt = []<typename T>(const T& piece) -> decltype(auto) {
    if constexpr (std::is_same_v<T, std::string_view>) {
      return AbslView(piece);
    } else {
      return (piece);
    }
  };
  return absl::StrCat(adapt(pieces)...);
}

// Makes text from outside safe for a log line or a status message: valid UTF-8 on one line, with
// control and direction-changing characters escaped, and cut (with "…") after about `max_bytes`.
std::string Printable(std::string_view text, std::size_t max_bytes);

// A short Printable() in double quotes, for a name inside a message.
std::string Quote(std::string_view name);

// The first few of `names`, quoted, for a message that offers a choice.
template <typename Names>
std::string QuoteList(const Names& names) {
  constexpr std::size_t kMaxBytes = 400;
  std::string list;
  for (const auto& name : names) {
    if (list.size() >= kMaxBytes) return list + ", …";
    list += (list.empty() ? "" : ", ") + Quote(name);
  }
  return list;
}

// `text` without the UTF-8 byte-order mark that some editors put first.
inline std::string_view WithoutByteOrderMark(std::string_view text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

// "268 MB", for people.
std::string FormatBytes(double bytes);

}  // namespace pith
