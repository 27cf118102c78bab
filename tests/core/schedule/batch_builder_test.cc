#include "core/schedule/batch_builder.h"

#include <array>
#include <set>
#include <vector>

#include <gtest/gtest.h>

#include "tests/support/rounds.h"

namespace pith::schedule {
namespace {

using PlacedToken = std::array<int, 3>;  // Its id, segment and position.

// Units of one token or several, with protected tokens among them.
Sequence RaggedSequence(Random& random, Replace replace) {
  Sequence sequence{.tokens = {{.id = 1}}, .replace = replace, .mask_id = 2};
  const int odds = 2 + random.Below(200);
  for (int unit = 0, units = 1 + random.Below(200); unit < units; ++unit) {
    const int size = random.Below(odds) == 0 ? 1 + random.Below(70) : 1;
    for (int i = 0; i < size; ++i) sequence.tokens.push_back({random.Below(99), unit % 2, unit});
    if (random.Below(odds) == 0) sequence.tokens.push_back({.id = 3});
  }
  return sequence;
}

std::vector<PlacedToken> RowByDefinition(const Sequence& sequence, const explain::Mask& mask) {
  std::vector<PlacedToken> row;
  for (int index = 0; index < sequence.size(); ++index) {
    const Sequence::Token& token = sequence.tokens[index];
    const int position = sequence.replace == Replace::kSliceOut ? std::ssize(row) : index;
    if (token.KeptBy(mask)) {
      row.push_back({token.id, token.type_id, position});
    } else if (sequence.replace == Replace::kMaskToken) {
      row.push_back({sequence.mask_id, token.type_id, position});
    } else if (sequence.replace == Replace::kZeroVector) {
      row.push_back({Batch::kZeroVector, token.type_id, position});
    }
  }
  return row;
}

TEST(BuildBatchTest, EveryRowIsItsDefinitionAndNoListedTokenIsUnused) {
  Random random(0);
  BuiltBatch built;
  for (int trial = 0; trial < 60; ++trial) {
    constexpr int kSlices = 4;
    std::array<Sequence, kSlices> sequences;
    std::array<std::vector<explain::Mask>, kSlices> masks;
    std::array<std::vector<int>, kSlices> lengths;
    std::vector<Slice> slices;
    for (int i = 0; i < kSlices; ++i) {
      sequences[i] = RaggedSequence(random, static_cast<Replace>(i % 2 == 0 ? 0 : random.Below(4)));
      masks[i] = testing::RandomMasks(random, sequences[i].units(), 1 + random.Below(4));
      for (const auto& mask : masks[i]) lengths[i].push_back(RowLengths(sequences[i])(mask));
      slices.push_back({&sequences[i], masks[i], lengths[i]});
    }
    built = BuildBatch(slices, std::move(built));

    const Batch& batch = built.batch;
    auto row = built.rows.begin();
    for (const Slice& slice : slices) {
      for (const explain::Mask& mask : slice.masks) {
        std::vector<PlacedToken> actual;
        for (int at = batch.row_starts[*row]; at < batch.row_starts[*row + 1]; ++at) {
          const int entry = batch.tokens[at];
          actual.push_back({batch.ids[entry], batch.type_ids[entry], batch.positions[entry]});
        }
        ASSERT_EQ(actual, RowByDefinition(*slice.sequence, mask));
        EXPECT_TRUE(*row == 0 || batch.length(*row - 1) <= batch.length(*row));
        ++row;
      }
    }
    EXPECT_EQ(std::set(batch.tokens.begin(), batch.tokens.end()).size(), batch.ids.size());
  }
}

}  // namespace
}  // namespace pith::schedule
