#include "core/text/tokenizer/steps/normalizer.h"

#include <algorithm>
#include <utility>

namespace pith::text {
namespace {

void Clean(Chars& text) {
  std::erase_if(text, [](const Char& c) { return IsBertControl(c.code); });
  for (Char& c : text) {
    if (IsWhiteSpace(c.code)) c.code = ' ';
  }
}

Chars PadIdeographs(CharSpan text) {
  Chars padded;
  padded.reserve(text.size());
  for (const Char& c : text) {
    if (IsBertIdeograph(c.code)) {
      const Char space = {' ', c.begin, c.end};
      padded.insert(padded.end(), {space, c, space});
    } else {
      padded.push_back(c);
    }
  }
  return padded;
}

Chars StripAccents(CharSpan text) {
  Chars decomposed = ToNfd(text);
  std::erase_if(decomposed, [](const Char& c) { return IsBertAccent(c.code); });
  return decomposed;
}

}  // namespace

Normalizer NormalizerSequence(std::vector<Normalizer> steps) {
  return [sequence = std::move(steps)](Chars text) {
    for (const Normalizer& step : sequence) text = step(std::move(text));
    return text;
  };
}

Normalizer BertNormalizer(const BertNormalizerOptions& options) {
  return [options](Chars text) {
    if (options.clean_text) Clean(text);
    if (options.split_ideographs) text = PadIdeographs(text);
    if (options.strip_accents.value_or(options.lower_case)) text = StripAccents(text);
    if (options.lower_case) text = ToLowerCase(text);
    return text;
  };
}

Normalizer StripNormalizer(const StripOptions& options) {
  return [options](Chars text) {
    while (options.right && !text.empty() && IsWhiteSpace(text.back().code)) text.pop_back();
    if (options.left) {
      text.erase(text.begin(), std::ranges::find_if_not(text, IsWhiteSpace, &Char::code));
    }
    return text;
  };
}

Normalizer PrependNormalizer(std::string_view prefix) {
  return [chars = DecodeUtf8(prefix)](Chars text) {
    if (text.empty()) return text;
    const Char first = text.front();
    text.insert(text.begin(), chars.size(), first);
    for (std::size_t i = 0; i < chars.size(); ++i) text[i].code = chars[i].code;
    return text;
  };
}

Chars StripMarks(Chars text) {
  std::erase_if(text, [](const Char& c) { return IsMark(c.code); });
  return text;
}

Chars CleanAsNmt(Chars text) {
  constexpr std::u32string_view kSpaces = U"\t\n\f\r\u1680\u2028\u2029\u2581\uFEFF\uFFFD";
  for (Char& c : text) {
    const bool zero_width = c.code >= 0x200B && c.code <= 0x200F;
    if (zero_width || kSpaces.find(c.code) != std::u32string_view::npos) c.code = ' ';
  }
  std::erase_if(text, [](const Char& c) {
    return (c.code > 0 && c.code < ' ') || c.code == 0x7F || c.code == 0x8F || c.code == 0x9F;
  });
  return text;
}

}  // namespace pith::text
