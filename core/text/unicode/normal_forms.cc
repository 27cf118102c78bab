// Unicode never changes a decomposition or a combining class, so for the characters that
// tokenizers knows, any later utf8proc gives the same ones.
#include "core/text/unicode/normal_forms.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include <utf8proc.h>

namespace pith::text {
namespace {

// One code point of a normalised text.
struct Part {
  char32_t code = 0;
  int combining_class = 0;
  std::size_t position = 0;  // In the decomposed text, before marks are sorted.
  int sources = 1;           // How many of the original characters start in it.
};

enum class Equivalence { kCanonical, kCompatible };

void AppendDecomposed(char32_t code, Equivalence equivalence, std::vector<Part>& parts) {
  const bool compatible = equivalence == Equivalence::kCompatible && HasCompatibilityForm(code);
  if (!compatible && !MattersToNfd(code)) {
    parts.push_back({.code = code, .position = parts.size()});
    return;
  }
  std::array<utf8proc_int32_t, 18> codes{};  // The longest decomposition.
  int unused_state = 0;
  const utf8proc_ssize_t count = utf8proc_decompose_char(
      static_cast<utf8proc_int32_t>(code), codes.data(), codes.size(),
      // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): the options are flags.
      static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | (compatible ? UTF8PROC_COMPAT : 0)),
      &unused_state);
  for (int i = 0; i < count; ++i) {
    parts.push_back({.code = static_cast<char32_t>(codes[i]),
                     .combining_class = utf8proc_get_property(codes[i])->combining_class,
                     .position = parts.size(),
                     .sources = i == 0 ? 1 : 0});
  }
}

std::vector<Part> Decompose(CharSpan text, Equivalence equivalence) {
  std::vector<Part> parts;
  parts.reserve(text.size());
  for (const Char& c : text) AppendDecomposed(c.code, equivalence, parts);

  const auto is_mark = [](const Part& part) { return part.combining_class != 0; };
  for (auto end = parts.begin(); end != parts.end();) {
    const auto begin = std::find_if(end, parts.end(), is_mark);
    end = std::find_if_not(begin, parts.end(), is_mark);
    std::ranges::sort(begin, end, {}, [](const Part& part) {
      return std::pair(part.combining_class, part.position);
    });
  }
  return parts;
}

std::optional<char32_t> ComposePair(char32_t first, char32_t second) {
  constexpr char32_t kFirstMark = 0x300;
  if (second < kFirstMark) return std::nullopt;
  std::array codes = {static_cast<utf8proc_int32_t>(first), static_cast<utf8proc_int32_t>(second)};
  const utf8proc_ssize_t count = utf8proc_normalize_utf32(
      // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): the options are flags.
      codes.data(), 2, static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE));
  const auto composed = static_cast<char32_t>(codes[0]);
  // utf8proc lets a Hangul syllable swallow U+11A7 and stay as it was.
  if (count != 1 || composed == first || !MattersToNfd(composed)) return std::nullopt;
  return composed;
}

std::vector<Part> Compose(std::vector<Part> parts) {
  std::size_t kept = 0;
  std::optional<std::size_t> starter;
  for (const Part part : parts) {
    if (starter &&
        (*starter == kept - 1 || parts[kept - 1].combining_class < part.combining_class)) {
      Part& base = parts[*starter];
      if (const std::optional<char32_t> composed = ComposePair(base.code, part.code)) {
        base.code = *composed;
        base.sources += part.sources;
        continue;
      }
    }
    if (part.combining_class == 0) starter = kept;
    parts[kept++] = part;
  }
  parts.resize(kept);
  return parts;
}

Chars WithSources(const std::vector<Part>& parts, CharSpan text) {
  Chars result;
  result.reserve(parts.size());
  std::size_t next = 0;
  for (const Part& part : parts) {
    // Sorting never moves a part ahead of its character's first part.
    const Char& source = text[part.sources > 0 ? next : next - 1];
    result.push_back({part.code, source.begin, source.end});
    next += part.sources;
  }
  return result;
}

}  // namespace

Chars ToNfd(CharSpan text) { return WithSources(Decompose(text, Equivalence::kCanonical), text); }

Chars ToNfkd(CharSpan text) { return WithSources(Decompose(text, Equivalence::kCompatible), text); }

Chars ToNfc(CharSpan text) {
  return WithSources(Compose(Decompose(text, Equivalence::kCanonical)), text);
}

Chars ToNfkc(CharSpan text) {
  return WithSources(Compose(Decompose(text, Equivalence::kCompatible)), text);
}

}  // namespace pith::text
