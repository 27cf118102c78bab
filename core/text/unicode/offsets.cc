#include "core/text/unicode/offsets.h"

#include <algorithm>

namespace pith::text {

OffsetMap::OffsetMap(std::string_view text) {
  const int size = static_cast<int>(text.size());
  for (int i = 0; i < size; ++i) {
    const bool continuation = (static_cast<unsigned char>(text[i]) & 0xC0) == 0x80;
    if (!continuation) starts_.push_back(i);
  }
  starts_.push_back(size);
}

std::optional<int> OffsetMap::ToByte(int code_point) const {
  if (code_point < 0 || code_point > code_points()) return std::nullopt;
  return starts_[code_point];
}

std::optional<int> OffsetMap::ToCodePoint(int byte) const {
  const auto start = std::ranges::lower_bound(starts_, byte);
  if (start == starts_.end() || *start != byte) return std::nullopt;
  return static_cast<int>(start - starts_.begin());
}

}  // namespace pith::text
