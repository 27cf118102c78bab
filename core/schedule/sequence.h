#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/explain/mask.h"
#include "core/schedule/continuations.h"

namespace pith::schedule {

// How a removed token is hidden from the model.
enum class Replace { kAttentionMask, kMaskToken, kSliceOut, kZeroVector };

// One input, as the tokens that its masks act on. The token that the head reads is always
// kept: the first, or a decoder's last.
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
  std::int32_t mask_id = 0;                            // For whatever uses the mask token.
  bool causal = false;                                 // Whether the model is a decoder.
  std::shared_ptr<const Continuations> continuations;  // For a language model.

  // Whether a removed token is left out of its row, rather than replaced there.
  bool drops_removed() const {
    return replace == Replace::kAttentionMask || replace == Replace::kSliceOut;
  }
  int size() const { return static_cast<int>(tokens.size()); }
  // The length of a row with nothing removed and no prefix.
  int row_size() const { return size() + (continuations ? continuations->size() : 0); }
  int units() const;

  // How many tokens come before the first that `mask` removes, up to `most`.
  int KeptPrefix(const explain::Mask& mask, int most) const;
  // For a decoder, the tokens before its first unit and before its last. Every row shares the
  // former, and no row that removes a unit shares more than the latter. Otherwise 0.
  int FixedPrefix() const;
  int LongestPrefix() const;
  // A decoder's first `count` tokens, without units or continuations.
  Sequence Start(int count) const;
};

// How many tokens the model has to run under each mask of one sequence, without a prefix.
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
