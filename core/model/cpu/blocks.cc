#include "core/model/cpu/blocks.h"

#include <omp.h>

#include <algorithm>

#include "core/model/cpu/buffer.h"

namespace pith::model::cpu {
namespace {

// A block's inputs and outputs should stay in the second-level cache.
constexpr int kBlockRows = 144;
constexpr int kBlockColumns = 384;
// Several blocks a thread, so that the others can take over from one that is delayed.
constexpr int kBlocksPerThread = 8;

}  // namespace

Blocks::Blocks(int rows, int columns, int tile_rows, int panel_width)
    : rows_(rows),
      columns_(columns),
      block_rows_(RoundUp(DivideUp(rows, DivideUp(rows, kBlockRows)), tile_rows)),
      row_blocks_(DivideUp(rows, block_rows_)) {
  const int threads = omp_get_num_threads();
  const int wanted = threads == 1 ? 1 : DivideUp(kBlocksPerThread * threads, row_blocks_);
  block_columns_ =
      RoundUp(DivideUp(columns, std::max(wanted, DivideUp(columns, kBlockColumns))), panel_width);
  size_ = row_blocks_ * DivideUp(columns, block_columns_);
}

Blocks::Block Blocks::operator[](int index) const {
  const int row = index % row_blocks_ * block_rows_;
  const int column = index / row_blocks_ * block_columns_;
  return {row, column, std::min(block_rows_, rows_ - row),
          std::min(block_columns_, columns_ - column)};
}

}  // namespace pith::model::cpu
