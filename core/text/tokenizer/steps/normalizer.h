#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "core/text/unicode/normal_forms.h"
#include "core/text/unicode/unicode.h"

namespace pith::text {

// Rewrites text before it is split. Each character keeps its source, which is the byte range of the
// caller's text that it came from, and sources stay in order.
using Normalizer = std::function<Chars(Chars)>;

// A step, and the most characters that it can produce from one input character.
template <typename Step>
struct Bounded {
  Step step;
  std::size_t growth = 1;
};

// Applies `steps` in order.
Normalizer NormalizerSequence(std::vector<Normalizer> steps);

struct BertNormalizerOptions {
  // Delete control characters, and turn all white space into spaces.
  bool clean_text = true;
  // Make each ideograph a word.
  bool split_ideographs = true;
  // Follows `lower_case` if unset.
  std::optional<bool> strip_accents;
  bool lower_case = true;
};

Normalizer BertNormalizer(const BertNormalizerOptions& options);

struct StripOptions {
  bool left = true;
  bool right = true;
};

// Deletes the white space at the ends of a text.
Normalizer StripNormalizer(const StripOptions& options);

// Puts `prefix` before a text that is not empty, with the source of its first character.
Normalizer PrependNormalizer(std::string_view prefix);

// Deletes all combining marks.
Chars StripMarks(Chars text);

// Deletes control characters, and turns separators and invisible characters into spaces.
Chars CleanAsNmt(Chars text);

}  // namespace pith::text
