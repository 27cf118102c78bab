// Rotary angles, relative-position buckets, local windows and causal masks. All go by the batch's
// own positions, never by a token's place in its row, so leaving removed tokens out stays exact.
#pragma once

#include <cstdint>

#include <ATen/core/Tensor.h>

#include "core/model/passes/device_batch.h"
#include "core/model/weights/weights.h"

namespace pith::model {

// One layer's projections of the table of distances. Each is [buckets, heads, width], or undefined
// if the scores have no such term.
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

// The angle that one position adds, for each pair of values in a head. In float32, on the CPU.
at::Tensor RotaryFrequencies(const Config& config, bool local);

// The constants that BatchPositions needs, for batches with no position above `farthest`. Those
// that the model has no use for are undefined.
struct PositionEncoding {
  // Queues their upload, without waiting.
  PositionEncoding(const Config& config, int farthest, c10::Device device);

  // [global and local, 1 token, 1 head, a head's two halves, pairs]. The first half's are negated.
  at::Tensor frequencies;
  at::Tensor buckets;  // DistanceBuckets().
  at::Tensor host_buckets;
};

// Buckets and masks for each pair of a query and a key, which all layers share. Each is
// [rows, 1, queries or 1, keys], or undefined.
struct PairTerms {
  at::Tensor buckets;  // Rows of a Reachable() table.
  at::Tensor mask;     // 0 where a query sees a key, and minus infinity elsewhere.
  at::Tensor local_mask;
};

// One batch's positions, on the device. For a model with plain layers it holds nothing, and every
// method leaves its input as it is or gives an undefined tensor. It neither copies from the host
// nor waits, so a graph can capture it.
class BatchPositions {
 public:
  // No position in `lists` is above `farthest`. `config` must outlive it.
  BatchPositions(const Config& config, const PositionEncoding& encoding, const DeviceBatch& lists,
                 int farthest);

  // The rows of a table of distances that this batch can reach.
  at::Tensor Reachable(const at::Tensor& table) const;

  // Rotates each head of `x`, which is [tokens, any number of heads * width]. It holds the batch's
  // tokens that `tokens` lists, or else all of them.
  at::Tensor Rotate(int layer, const at::Tensor& x, const at::Tensor& tokens = {}) const;

  // Whether the layer may hide some of this batch's keys from some of its queries.
  bool HasWindow(int layer) const { return config_.hides_keys(layer, farthest_); }

  // From places in Batch::tokens, [rows, length], and the caller's own mask, which may be
  // undefined.
  PairTerms Pairs(const at::Tensor& query_tokens, const at::Tensor& key_tokens,
                  const at::Tensor& mask) const;

  // What to add to the scaled scores of `queries` and `keys`, which are [rows, heads, length,
  // width]. Undefined if there is nothing. `distances` are the Reachable() ones.
  at::Tensor ScoreBias(int layer, const PairTerms& pairs, const DistanceVectors& distances,
                       const at::Tensor& queries, const at::Tensor& keys) const;

 private:
  const Config& config_;
  const int farthest_;
  at::Tensor positions_;
  at::Tensor branches_;  // A decoder's.
  at::Tensor cosines_;   // In the shape of the frequencies, for every token.
  at::Tensor sines_;
  std::int64_t first_bucket_ = 0;
  std::int64_t bucket_count_ = 0;
  at::Tensor buckets_;  // From distance -`farthest_`, and counted from `first_bucket_`.
};

}  // namespace pith::model
