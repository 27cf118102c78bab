#include "core/text/prompt.h"

#include <algorithm>
#include <array>
#include <limits>

#include <absl/strings/ascii.h>

#include "core/base/error.h"

namespace pith::text {
namespace {

constexpr std::array<std::string_view, 3> kPlaceholders = {"{text}", "{text_pair}", "{label}"};

// The name in braces at the start of `text`, with them. Empty if there is none.
std::string_view PlaceholderAt(std::string_view text) {
  if (!text.starts_with('{') || text.size() < 3 || !absl::ascii_isalpha(text[1])) return {};
  std::size_t end = 2;
  while (end < text.size() && (absl::ascii_isalnum(text[end]) || text[end] == '_')) ++end;
  return text.substr(end).starts_with('}') ? text.substr(0, end + 1) : std::string_view();
}

}  // namespace

absl::StatusOr<std::vector<Part>> ParseTemplate(std::string_view text) {
  std::vector<Part> parts(1);
  std::vector<bool> doubled;  // For each brace that is open.
  while (!text.empty()) {
    if (const std::string_view name = PlaceholderAt(text); !name.empty()) {
      const auto place =
          static_cast<int>(std::ranges::find(kPlaceholders, name) - kPlaceholders.begin());
      if (place == std::ssize(kPlaceholders)) {
        return absl::InvalidArgumentError(
            Cat("The template has the unknown placeholder ", Quote(name),
                ". Use {text}, {text_pair} or {label}, or double the braces to keep it as text."));
      }
      if (std::ranges::count(parts, std::optional(place), &Part::segment) > 0) {
        return absl::InvalidArgumentError(Cat("The template has ", name, " twice. Use it once."));
      }
      parts.push_back({.segment = place});
      parts.emplace_back();
      text.remove_prefix(name.size());
      continue;
    }
    bool twice = false;
    if (text.starts_with('{')) {
      twice = text.starts_with("{{");
      doubled.push_back(twice);
    } else if (text.starts_with('}') && !doubled.empty()) {
      twice = doubled.back() && text.starts_with("}}");
      doubled.pop_back();
    }
    parts.back().text += text.front();
    text.remove_prefix(twice ? 2 : 1);
  }
  return parts;
}

absl::StatusOr<Continuation> EncodeContinuation(const Tokenizer& tokenizer,
                                                std::string_view context, std::string_view text) {
  using Ids = std::vector<std::int32_t>;
  const auto encode = [&](std::string whole) -> absl::StatusOr<Ids> {
    PITH_ASSIGN_OR_RETURN(
        const Encoding encoding,
        tokenizer.EncodeIn({.first = {{std::move(whole)}}, .add_special_tokens = false}, "", "",
                           std::numeric_limits<int>::max()));
    Ids ids(encoding.tokens.size());
    std::ranges::transform(encoding.tokens, ids.begin(), &Token::id);
    return ids;
  };
  PITH_ASSIGN_OR_RETURN(const Ids before, encode(std::string(context)));
  PITH_ASSIGN_OR_RETURN(const Ids both, encode(Cat(context, text)));
  const auto [left, rest] = std::ranges::mismatch(before, both);
  if (left == before.end()) return Continuation{.ids = Ids(rest, both.end())};
  PITH_ASSIGN_OR_RETURN(Ids alone, encode(std::string(text)));
  return Continuation{.ids = std::move(alone), .splits_token = true};
}

}  // namespace pith::text
