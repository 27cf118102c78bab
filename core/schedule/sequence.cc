#include "core/schedule/sequence.h"

#include <algorithm>
#include <bit>

namespace pith::schedule {

int Sequence::units() const {
  return tokens.empty() ? 0 : std::ranges::max(tokens, {}, &Token::unit).unit + 1;
}

int Sequence::KeptPrefix(const explain::Mask& mask, int most) const {
  int kept = 0;
  while (kept < most && tokens[kept].KeptBy(mask)) ++kept;
  return kept;
}

int Sequence::FixedPrefix() const {
  return KeptPrefix(explain::Mask::None(units()), LongestPrefix());
}

int Sequence::LongestPrefix() const {
  int end = causal ? size() : 0;
  while (end > 0 && tokens[end - 1].unit == kAlwaysKept) --end;
  if (end == 0) return 0;
  const int last = tokens[end - 1].unit;
  while (end > 0 && tokens[end - 1].unit == last) --end;
  return end;
}

Sequence Sequence::Start(int count) const {
  Sequence start{.tokens = {tokens.begin(), tokens.begin() + count}, .causal = true};
  for (Token& token : start.tokens) token.unit = kAlwaysKept;
  return start;
}

RowLengths::RowLengths(const Sequence& sequence) : always_(sequence.row_size()) {
  if (!sequence.drops_removed()) return;
  const int units = sequence.units();
  std::vector<unsigned> sizes(units, 0);
  for (const Sequence::Token& token : sequence.tokens) {
    if (token.unit == Sequence::kAlwaysKept) continue;
    ++sizes[token.unit];
    --always_;
  }
  for (int unit = 0; unit < units; ++unit) {
    for (std::size_t bit = 0; sizes[unit] >> bit != 0; ++bit) {
      if (bit == size_bits_.size()) size_bits_.push_back(explain::Mask::None(units));
      if ((sizes[unit] >> bit & 1) != 0) size_bits_[bit].Set(unit);
    }
  }
}

int RowLengths::operator()(const explain::Mask& mask) const {
  const std::span<const std::uint64_t> kept = mask.words();
  int length = always_;
  for (std::size_t bit = 0; bit < size_bits_.size(); ++bit) {
    const std::span<const std::uint64_t> marked = size_bits_[bit].words();
    for (std::size_t word = 0; word < marked.size(); ++word) {
      length += std::popcount(kept[word] & marked[word]) << bit;
    }
  }
  return length;
}

}  // namespace pith::schedule
