#pragma once

#include <cstdint>
#include <vector>

#include "core/explain/mask.h"

namespace pith::schedule {

// How a removed token is hidden from the model.
enum class Replace { kAttentionMask, kMaskToken, kSliceOut, kZeroVector };

// One input, as the tokens that its masks act on. It begins with a token that is always kept.
struct Sequence {
  static constexpr int kAlwaysKept = -1;

  struct Token {
    std::int32_t id = 0;
    std::int32_t type_id = 0;
    int unit = kAlwaysKept;

    bool KeptBy(const explain::Mask& mask) const { return unit == kAlwaysKept || mask[unit]; }
  };

  std::vector<Token> tokens;
  Replace replace = Replace::kAttentionMask;
  std::int32_t mask_id = 0;  // For kMaskToken.

  // Whether a removed token is left out of its row, rather than replaced there.
  bool drops_removed() const {
    return replace == Replace::kAttentionMask || replace == Replace::kSliceOut;
  }
  int size() const { return static_cast<int>(tokens.size()); }
  // How many tokens the model has to run under `mask`.
  int RowLength(const explain::Mask& mask) const;
};

}  // namespace pith::schedule
