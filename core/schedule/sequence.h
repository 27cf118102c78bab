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
  std::int32_t mask_id = 0;  // For whatever uses the mask token.

  // Whether a removed token is left out of its row, rather than replaced there.
  bool drops_removed() const {
    return replace == Replace::kAttentionMask || replace == Replace::kSliceOut;
  }
  int size() const { return static_cast<int>(tokens.size()); }
  int units() const;
};

// How many tokens the model has to run under each mask of one sequence.
class RowLengths {
 public:
  explicit RowLengths(const Sequence& sequence);

  int operator()(const explain::Mask& mask) const;

 private:
  int always_ = 0;
  // Entry b marks the units whose number of tokens has bit b set, so a sum takes a few popcounts.
  std::vector<explain::Mask> size_bits_;
};

}  // namespace pith::schedule
