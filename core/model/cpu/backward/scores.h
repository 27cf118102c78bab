#pragma once

#include "core/model/cpu/backward/context.h"

namespace pith::model::cpu {

// One head of one row in one layer.
struct RowHead {
  int layer = 0;
  int row = 0;
  int index = 0;
  int first_token = 0;
  int past = 0;         // The keys of its prefix.
  int length = 0;       // Of all its keys.
  int first_query = 0;  // A place in the batch, like `first_token`.
  int queries = 0;
  int first_output = 0;  // The first query's row in the layer's output.
  // Heads that share keys run in turn on one thread, and sum their gradients in those.
  bool first_of_group = true;
  bool last_of_group = true;
};

// Some consecutive queries of a head, and the run of keys that they may see. Both count from the
// head's first, and `first_key` begins a panel.
struct ScoreBlock {
  int first_query = 0;
  int queries = 0;
  int first_key = 0;
  int keys = 0;
};

// A head's attention scores, before scaling, a block at a time: the products of queries and keys,
// with any norms, rotation, distances, window and causal mask. It runs on the calling thread.
class HeadScores {
 public:
  // Copies the head's queries and keys from the layer's record.
  HeadScores(const GradientContext& context, const RowHead& head, const HeadScratch& scratch);

  ScoreBlock BlockFrom(int first_query) const;
  // Writes HeadScratch::shares.
  void Score(const ScoreBlock& block) const;

  // The backward pass: StartReverse(), then Reverse() of each block's HeadScratch::d_scores, then
  // FinishReverse(), which replaces the queries and keys in the record with their gradients.
  void StartReverse() const;
  void Reverse(const ScoreBlock& block) const;
  void FinishReverse() const;

  // The head's values, or with `offset` 0 its keys, which are as the record and any prefix hold
  // them.
  SplitRows Recorded(int offset) const;
  // The row's own part of those.
  Rows<float> RecordedOwn(int offset) const;

  // Packs a vector for each key into panels with a column for each.
  void PackColumns(const SplitRows& of_keys, float* panels) const;

  // For a block's `matrix` of the shape [queries, keys]. The first writes its product with the
  // keys' vectors, which are packed in HeadScratch::key_rows, to a row for each query. The second
  // adds its transpose's product with the queries' vectors to the rows of the block's keys.
  void SumOverKeys(const ScoreBlock& block, Rows<float> matrix, Rows<float> out) const;
  void AddSumOverQueries(const ScoreBlock& block, Rows<float> matrix, Rows<float> of_queries,
                         Rows<float> out) const;

 private:
  Rows<float> RecordedQueries() const;
  // From `count` recorded vectors, through any norm and rotation, to `oriented`. The second goes
  // back from the gradients in those, which it uses up, and replaces the recorded ones.
  void Orient(Rows<float> recorded, int first_token, int count, const NormWeights& norm,
              Rows<float> oriented) const;
  void ReverseOrient(Rows<float> recorded, int first_token, int count, const NormWeights& norm,
                     Rows<float> d_oriented) const;
  // In place. `direction` is 1, or -1 for the inverse.
  void Rotate(int token, float direction, float* vector) const;
  void HideLaterKeys(const ScoreBlock& block) const;
  void HideBeyondWindow(const ScoreBlock& block) const;
  void ScoreDistances(const PackedDistances& distances, Rows<float> vectors, int count,
                      Rows<float> by_bucket) const;
  void ReverseDistances(const PackedDistances& distances, Rows<float> d_by_bucket, int count,
                        Rows<float> d_vectors) const;
  // Each calls visit(query, key, bucket), with places in the block. The second goes a key at a
  // time, which keeps a table with a row for each key in the cache.
  template <typename Visit>
  void ForEachPair(const ScoreBlock& block, Visit visit) const;
  template <typename Visit>
  void ForEachPairByKey(const ScoreBlock& block, Visit visit) const;

  const GradientContext& context_;
  const Config& config_;
  const Kernels& kernels_;
  const Layer& layer_;
  const RowHead& head_;
  const HeadScratch& scratch_;
  const int width_;
  const std::int32_t* const query_positions_;
  const std::int32_t* const key_positions_;
  // The buckets of distance that the row spans. The first begins a panel.
  int first_bucket_ = 0;
  int buckets_ = 0;
};

// Sets the first `columns` values of each of `count` rows to 0.
void ZeroRows(Rows<float> rows, int count, int columns);

}  // namespace pith::model::cpu
