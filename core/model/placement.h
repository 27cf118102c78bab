// How positions enter the layers of the models that use them there. Everything goes by the batch's
// own positions, never by a token's place in its row, so leaving removed tokens out stays exact.
#pragma once

#include <cstdint>

#include <ATen/core/Tensor.h>

#include "core/model/weights.h"
#include "core/schedule/backend.h"

namespace pith::model {

// What one layer makes of the table of distances. Each is [buckets, heads, width], or undefined if
// the scores have no such term.
struct DistanceVectors {
  at::Tensor keys;
  at::Tensor queries;
};

// [buckets, hidden]. Undefined unless Config::scores_distances().
at::Tensor DistanceTable(const Config& config, const Weights& weights);

// `table` is any run of DistanceTable()'s rows.
DistanceVectors ProjectDistances(const Config& config, const LayerWeights& layer,
                                 const at::Tensor& table);

// The table's row for each distance from -`farthest` to `farthest`, which is a query's position
// less its key's. They never fall. In int64, on the CPU.
at::Tensor DistanceBuckets(const Config& config, int farthest);

// [positions, half a head's width], in float32.
at::Tensor RotaryAngles(const Config& config, bool local, const at::Tensor& positions);

// The queries or the keys of some equally long rows.
struct PlacedHeads {
  at::Tensor vectors;    // [rows, heads, length, width]
  at::Tensor positions;  // [rows, length]
};

// One batch's positions, on the device. For a model with plain layers it holds nothing, and every
// method leaves its input as it is or gives an undefined tensor.
class Placement {
 public:
  // `config` must outlive it.
  Placement(const Config& config, const schedule::Batch& batch, c10::Device device);

  // Of every token of every row.
  const at::Tensor& positions() const { return positions_; }

  // The rows of a table of distances that this batch can reach.
  at::Tensor Reachable(const at::Tensor& table) const;

  // Turns each head of `x`, which is [tokens, any number of heads * width], by its token's entry in
  // `positions`.
  at::Tensor Rotate(int layer, const at::Tensor& x, const at::Tensor& positions) const;
  // The same for the queries and keys of every token's stacked projections.
  at::Tensor RotateStacked(int layer, const at::Tensor& qkv) const;

  // Whether the layer hides some of this batch's keys from some of its queries.
  bool HasWindow(int layer) const;

  // What to add to the scaled scores: [rows, heads or 1, queries, keys], with minus infinity
  // outside the window. Undefined if there is nothing. `distances` are the Reachable() ones.
  at::Tensor ScoreBias(int layer, const DistanceVectors& distances, const PlacedHeads& query,
                       const PlacedHeads& key) const;

  // The convolution's input, [tokens, hidden * its width], from every token's embedding. A position
  // that the row lacks gives zeros, as one that is masked out does in transformers.
  at::Tensor Neighbourhoods(const at::Tensor& embeddings) const;

 private:
  const Config& config_;
  int farthest_ = 0;
  std::int64_t first_bucket_ = 0;
  std::int64_t bucket_count_ = 0;
  at::Tensor positions_;
  at::Tensor buckets_;  // Counted from `first_bucket_`.
  at::Tensor neighbours_;
};

}  // namespace pith::model
