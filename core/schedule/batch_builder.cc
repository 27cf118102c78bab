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

}  // namespace

BuiltBatch BuildBatch(std::span<const Slice> slices) {
  constexpr int kNotListed = -1;
  BuiltBatch built;
  LayOutRows(slices, built);
  Batch& batch = built.batch;
  batch.tokens.resize(batch.row_starts.back());

  auto row = built.rows.begin();
  std::vector<int> listed_at;
  for (const Slice& slice : slices) {
    const Sequence& sequence = *slice.sequence;
    listed_at.assign(sequence.size(), kNotListed);
    for (const explain::Mask& mask : slice.masks) {
      auto out = batch.tokens.begin() + batch.row_starts[*row++];
      for (int position = 0; position < sequence.size(); ++position) {
        const Sequence::Token& token = sequence.tokens[position];
        if (!token.KeptBy(mask)) continue;
        if (listed_at[position] == kNotListed) {
          listed_at[position] = static_cast<int>(batch.ids.size());
          batch.ids.push_back(token.id);
          batch.type_ids.push_back(token.type_id);
          batch.positions.push_back(position);
        }
        *out++ = listed_at[position];
      }
    }
  }
  return built;
}

}  // namespace pith::schedule
