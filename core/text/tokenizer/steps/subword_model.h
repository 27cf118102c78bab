#pragma once

#include <cstdint>
#include <vector>

#include "core/text/unicode/unicode.h"

namespace pith::text {

// A token, and the bytes [begin, end) of the caller's text that it came from.
struct Subword {
  std::int32_t id = 0;
  int begin = 0;
  int end = 0;
};

// Cuts a word into a vocabulary's pieces. Immutable.
class SubwordModel {
 public:
  virtual ~SubwordModel() = default;

  // Appends the pieces of `word`, which is not empty, to `subwords`.
  virtual void Split(CharSpan word, std::vector<Subword>& subwords) const = 0;
};

}  // namespace pith::text
