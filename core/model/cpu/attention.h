#pragma once

#include <vector>

#include "core/model/cpu/encoder.h"

namespace pith::model::cpu {

// Attention within the rows of one batch, a row and one or a few heads at a time.
class RowAttention {
 public:
  struct Workspace {
    Buffer panels, distance_scores;
  };

  // Allocates all that Run() needs.
  RowAttention(const Encoder& encoder, const schedule::Batch& batch, const PositionTables& tables,
               int threads, Workspace& workspace);

  // Overwrites each query with what it attends to, and may change the keys. With `one_query`,
  // `queries` holds the tokens that the head reads. Every thread of a team must call it.
  void Run(int layer, Rows<float> queries, Rows<float> key_and_value, bool one_query) const;

 private:
  struct Head {
    int layer = 0;
    int row = 0;
    int index = 0;
    int first_token = 0;
    int length = 0;       // Of the keys, with any prefix's.
    int first_query = 0;  // A place in the batch, like `first_token`.
    int count = 0;        // Of the queries.
    Rows<float> queries;
    Rows<float> keys;  // The row's own.
  };

  // Columns of packed panels. `first` begins a panel.
  struct Columns {
    int first = 0;
    int count = 0;
  };

  // Normalises and rotates the queries and the keys, and fills any prefixes.
  void Orient(int layer, Rows<float> queries, Rows<float> key_and_value, bool one_query) const;
  void OrientHeads(int layer, int token, const NormWeights& norm, float* vectors, int heads) const;
  // Into this thread's panels, which Attend() reads.
  void PackKeysAndValues(const Head& head) const;
  void Attend(const Head& head) const;
  // From one query's scores to its weights. `query` counts from the head's first.
  void Weigh(const Head& head, int query, Columns keys, float* scores) const;
  Columns KeysInWindow(const Head& head, int first_query, int queries) const;
  void HideBeyondWindow(const Head& head, int query, Columns keys, float* scores) const;
  Columns BucketsInRow(const Head& head) const;
  // Writes into this thread's distance scores, from row `first_row` on.
  void ScoreDistances(const Head& head, const PackedDistances& distances, Columns buckets,
                      Rows<const float> vectors, int count, int first_row) const;
  void AddDistanceScores(const Head& head, int query, Columns keys, float* scores) const;
  Rows<float> OwnDistanceScores() const;

  const Encoder& encoder_;
  const Kernels& kernels_;
  const Config& config_;
  const schedule::Batch& batch_;
  PositionTables tables_;
  int width_;
  int longest_;
  int heads_at_once_;           // They share their keys, which are then packed once.
  std::vector<int> positions_;  // Of every token, if the layers use them.
  Rows<float> panels_;          // One row of scratch space for each thread.
  // For each thread, a row for each query of a block and then for each key; a column per bucket.
  Rows<float> distance_scores_;
};

}  // namespace pith::model::cpu
