#pragma once

#include <functional>
#include <optional>

#include "core/text/unicode.h"

namespace pith::text {

// Rewrites text before it is split. Each character keeps its source, and sources stay in order.
using Normalizer = std::function<Chars(Chars)>;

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

}  // namespace pith::text
