#include "core/schedule/sequence.h"

namespace pith::schedule {

int Sequence::RowLength(const explain::Mask& mask) const {
  if (!drops_removed()) return size();
  int length = 0;
  for (const Token& token : tokens) length += token.KeptBy(mask) ? 1 : 0;
  return length;
}

}  // namespace pith::schedule
