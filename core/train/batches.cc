#include "core/train/batches.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/schedule/batch_builder.h"
#include "core/train/sampling.h"

namespace pith::train {

std::vector<Row> StepRows(std::span<const Example> examples, std::span<const int> batch,
                          const Options& options, std::int64_t step) {
  std::vector<Row> rows;
  for (const int index : batch)
    rows.push_back({&examples[index], explain::Mask::All(examples[index].units)});
  if (options.recipe == Recipe::kStandard) return rows;

  Random random(options.seed, {kMasks, static_cast<std::uint32_t>(step)});
  const int removal = DrawRemoval(options.recipe, random);
  for (const int index : batch) {
    rows.push_back({&examples[index], RemoveAtRandom(examples[index].units, removal, random)});
  }
  return rows;
}

std::vector<Chunk> MakeChunks(std::span<const Row> rows, int max_tokens) {
  std::vector<int> lengths;
  for (const Row& row : rows)
    lengths.push_back(schedule::RowLengths(row.example->sequence)(row.mask));
  std::vector<int> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int row) { return std::pair(lengths[row], row); });
  const std::int64_t total = std::accumulate(lengths.begin(), lengths.end(), std::int64_t{0});
  const std::int64_t count = (total + max_tokens - 1) / max_tokens;

  // The rows are sorted already, so BuildBatch() leaves them in this order.
  std::vector<Chunk> chunks;
  std::vector<schedule::Slice> slices;
  std::vector<const Example*> examples;
  std::int64_t packed = 0;
  for (const int row : order) {
    slices.push_back({&rows[row].example->sequence, {&rows[row].mask, 1}, {&lengths[row], 1}});
    examples.push_back(rows[row].example);
    packed += lengths[row];
    if (packed * count >= total * (std::ssize(chunks) + 1)) {
      chunks.push_back({schedule::BuildBatch(slices).batch, std::exchange(examples, {})});
      slices.clear();
    }
  }
  return chunks;
}

}  // namespace pith::train
