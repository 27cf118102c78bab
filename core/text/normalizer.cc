#include "core/text/normalizer.h"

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

Normalizer BertNormalizer(const BertNormalizerOptions& options) {
  return [options](Chars text) {
    if (options.clean_text) Clean(text);
    if (options.split_ideographs) text = PadIdeographs(text);
    if (options.strip_accents.value_or(options.lower_case)) text = StripAccents(text);
    if (options.lower_case) text = ToLowerCase(text);
    return text;
  };
}

}  // namespace pith::text
