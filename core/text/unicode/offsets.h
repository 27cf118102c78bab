#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace pith::text {

// Converts between the byte and code point offsets of one valid UTF-8 text.
class OffsetMap {
 public:
  explicit OffsetMap(std::string_view text);

  int code_points() const { return static_cast<int>(starts_.size()) - 1; }

  // Unset if the offset is outside the text. The text's end counts as inside.
  std::optional<int> ToByte(int code_point) const;
  // Unset if the offset is outside the text or within a character.
  std::optional<int> ToCodePoint(int byte) const;

 private:
  std::vector<int> starts_;  // Where each code point begins, then the text's size.
};

}  // namespace pith::text
