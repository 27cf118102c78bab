#pragma once

namespace pith::model::cpu {

// A product's output, cut into blocks for the threads of the caller's OpenMP team.
class Blocks {
 public:
  struct Block {
    int first_row = 0;
    int first_column = 0;
    int rows = 0;
    int columns = 0;
  };

  // Each block begins a tile and a panel.
  Blocks(int rows, int columns, int tile_rows, int panel_width);

  int size() const { return size_; }
  Block operator[](int index) const;

 private:
  int rows_;
  int columns_;
  int block_rows_;
  int row_blocks_;
  int block_columns_;
  int size_;
};

}  // namespace pith::model::cpu
