#include "core/schedule/batch_builder.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace pith::schedule {
namespace {

// Fills in `rows` and `row_starts`. Rows go by length, so that equal ones share an attention call.
void LayOutRows(std::span<const Slice> slices, BuiltBatch& built) {
  std::vector<int> lengths;
  for (const Slice& slice : slices) {
    lengths.insert(lengths.end(), slice.lengths.begin(), slice.lengths.end());
  }
  std::vector<int> order(lengths.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int mask) { return std::pair(lengths[mask], mask); });

  built.rows.resize(order.size());
  for (const int mask : order) {
    built.rows[mask] = built.batch.rows();
    built.batch.row_starts.push_back(built.batch.row_starts.back() + lengths[mask]);
  }
}

// Writes the rows of one sequence, listing each of its distinct tokens once.
class RowWriter {
 public:
  RowWriter(const Sequence& sequence, Batch& batch)
      : sequence_(sequence),
        batch_(batch),
        kept_at_(sequence.size(), kNotListed),
        removed_at_(sequence.drops_removed() ? 0 : sequence.size(), kNotListed) {}

  void Write(const explain::Mask& mask, int row) {
    const std::int32_t stand_in =
        sequence_.replace == Replace::kMaskToken ? sequence_.mask_id : Batch::kZeroVector;
    std::int32_t* out = &batch_.tokens[batch_.row_starts[row]];
    int length = 0;
    for (int index = 0; index < sequence_.size(); ++index) {
      const Sequence::Token& token = sequence_.tokens[index];
      if (token.KeptBy(mask)) {
        const int position = sequence_.replace == Replace::kSliceOut ? length : index;
        out[length++] = List(kept_at_[index], token.id, token.type_id, position);
      } else if (!sequence_.drops_removed()) {
        out[length++] = List(removed_at_[index], stand_in, token.type_id, index);
      }
    }
  }

 private:
  static constexpr int kNotListed = -1;

  // `listed_at` remembers the token's last entry, which serves again unless the token has moved.
  int List(int& listed_at, std::int32_t id, std::int32_t type_id, int position) {
    if (listed_at == kNotListed || batch_.positions[listed_at] != position) {
      listed_at = static_cast<int>(batch_.ids.size());
      batch_.ids.push_back(id);
      batch_.type_ids.push_back(type_id);
      batch_.positions.push_back(position);
    }
    return listed_at;
  }

  const Sequence& sequence_;
  Batch& batch_;
  std::vector<int> kept_at_;
  std::vector<int> removed_at_;
};

}  // namespace

BuiltBatch BuildBatch(std::span<const Slice> slices) {
  BuiltBatch built;
  LayOutRows(slices, built);
  built.batch.tokens.resize(built.batch.row_starts.back());
  auto row = built.rows.begin();
  for (const Slice& slice : slices) {
    RowWriter writer(*slice.sequence, built.batch);
    for (const explain::Mask& mask : slice.masks) writer.Write(mask, *row++);
  }
  return built;
}

}  // namespace pith::schedule
