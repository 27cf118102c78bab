#include "core/model/placement.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/einsum.h>
#include <ATen/ops/full.h>
#include <ATen/ops/pow.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/where.h>

#include "core/model/layers.h"

namespace pith::model {
namespace {

// For each token, the tokens of its row at the `width` positions around its own. Where the row has
// none, the entry is the number of tokens.
std::vector<std::int64_t> ListNeighbours(const schedule::Batch& batch,
                                         const std::vector<std::int64_t>& positions, int farthest,
                                         int width) {
  const std::int64_t none = std::ssize(positions);
  std::vector<std::int64_t> neighbours;
  std::vector<std::int64_t> by_position(farthest + width, none);  // With a margin at both ends.
  for (int row = 0; row < batch.rows(); ++row) {
    const int first = batch.row_starts[row];
    const int end = batch.row_starts[row + 1];
    for (int token = first; token < end; ++token) by_position[positions[token] + width / 2] = token;
    for (int token = first; token < end; ++token) {
      const auto around = by_position.begin() + positions[token];
      neighbours.insert(neighbours.end(), around, around + width);
    }
    for (int token = first; token < end; ++token) by_position[positions[token] + width / 2] = none;
  }
  return neighbours;
}

}  // namespace

at::Tensor DistanceTable(const Config& config, const Weights& weights) {
  if (!config.scores_distances()) return {};
  return config.distances.normalized ? Normalize(config, weights.distances, weights.distance_norm)
                                     : weights.distances;
}

DistanceVectors ProjectDistances(const Config& config, const LayerWeights& layer,
                                 const at::Tensor& table) {
  const std::int64_t hidden = config.hidden;
  const auto project = [&](const Affine& own, std::int64_t shared_from) {
    return Linear(table, config.distances.own_projections
                             ? own
                             : SomeOutputs(layer.qkv, shared_from, shared_from + hidden))
        .unflatten(1, {config.heads, -1});
  };
  DistanceVectors vectors;
  if (config.distances.as_keys) vectors.keys = project(layer.distance_key, hidden);
  if (config.distances.as_queries) vectors.queries = project(layer.distance_query, 0);
  return vectors;
}

at::Tensor DistanceBuckets(const Config& config, int farthest) {
  const int span = config.distances.span;
  at::Tensor buckets = at::arange(-farthest, farthest + 1, at::kLong);
  if (const int reach = config.distances.logarithmic_reach; reach > 0) {
    // In float32 and in this order, so that a distance on a bucket's edge rounds as in
    // transformers.
    const int exact = span / 2;
    const at::Tensor sizes = buckets.abs();
    const at::Tensor whole = at::full({}, (reach - 1.0) / exact, at::kFloat).log();
    const at::Tensor beyond =
        sizes.clamp_min(exact).div(exact).log().div(whole).mul(exact - 1).ceil().to(at::kLong);
    buckets = sizes.clamp_max(exact).add(beyond).mul(buckets.sign());
  }
  return buckets.add(span).clamp(0, 2 * span - 1);
}

at::Tensor RotaryAngles(const Config& config, bool local, const at::Tensor& positions) {
  // In float32 like transformers, whose rounding of far positions' angles the weights have learnt.
  const int width = config.head_width();
  const at::Tensor exponents = at::arange(0, width, 2, positions.options().dtype(at::kFloat));
  const double base = local ? config.rotary.local_base : config.rotary.global_base;
  return positions.to(at::kFloat)
      .unsqueeze(1)
      .mul(at::pow(base, exponents.div(width)).reciprocal());
}

Placement::Placement(const Config& config, const schedule::Batch& batch, c10::Device device)
    : config_(config) {
  if (config.has_plain_layers()) return;
  farthest_ = std::ranges::max(batch.positions);
  std::vector<std::int64_t> positions;
  positions.reserve(batch.tokens.size());
  for (const int token : batch.tokens) positions.push_back(batch.positions[token]);
  positions_ = at::tensor(positions).to(device);
  if (config.scores_distances()) {
    const at::Tensor buckets = DistanceBuckets(config, farthest_);
    first_bucket_ = buckets[0].item<std::int64_t>();
    bucket_count_ = buckets[-1].item<std::int64_t>() + 1 - first_bucket_;
    buckets_ = buckets.sub(first_bucket_).to(device);
  }
  if (const int width = config.convolution.width; width > 0) {
    neighbours_ = at::tensor(ListNeighbours(batch, positions, farthest_, width)).to(device);
  }
}

at::Tensor Placement::Reachable(const at::Tensor& table) const {
  return table.defined() ? table.narrow(0, first_bucket_, bucket_count_) : table;
}

at::Tensor Placement::Rotate(int layer, const at::Tensor& x, const at::Tensor& positions) const {
  if (!config_.rotates()) return x;
  const at::Tensor angles = RotaryAngles(config_, config_.is_local(layer), positions).unsqueeze(1);
  const at::Tensor cos = angles.cos();
  const at::Tensor sin = angles.sin();
  // A value in a head's first half and its fellow in the second are a point in a plane.
  const std::vector<at::Tensor> halves = x.unflatten(1, {-1, 2, angles.size(2)}).unbind(2);
  return at::cat({halves[0].mul(cos).sub(halves[1].mul(sin)),
                  halves[1].mul(cos).add(halves[0].mul(sin))},
                 2)
      .flatten(1)
      .to(x.scalar_type());
}

at::Tensor Placement::RotateStacked(int layer, const at::Tensor& qkv) const {
  if (!config_.rotates()) return qkv;
  const std::vector<at::Tensor> parts = qkv.split(2 * std::int64_t{config_.hidden}, 1);
  return at::cat({Rotate(layer, parts[0], positions_), parts[1]}, 1);
}

bool Placement::HasWindow(int layer) const {
  return config_.is_local(layer) && farthest_ > config_.rotary.window;
}

at::Tensor Placement::ScoreBias(int layer, const DistanceVectors& distances,
                                const PlacedHeads& query, const PlacedHeads& key) const {
  if (!config_.scores_distances() && !HasWindow(layer)) return {};
  const at::Tensor apart =
      query.positions.unsqueeze(2).sub(key.positions.unsqueeze(1)).unsqueeze(1);
  at::Tensor bias = query.vectors.new_zeros({});
  if (config_.scores_distances()) {
    const at::Tensor buckets =
        buckets_.take(apart.add(farthest_).to(at::kLong)).expand({-1, config_.heads, -1, -1});
    // Scaled before the products, which could otherwise leave float16's range.
    const double scale = 1 / std::sqrt(config_.head_width() * config_.score_terms);
    if (distances.keys.defined()) {
      bias = at::einsum("rhqw,bhw->rhqb", {query.vectors, distances.keys.mul(scale)})
                 .gather(3, buckets);
    }
    if (distances.queries.defined()) {
      bias = bias.add(at::einsum("rhkw,bhw->rhbk", {key.vectors, distances.queries.mul(scale)})
                          .gather(2, buckets));
    }
  }
  if (!HasWindow(layer)) return bias;
  return at::where(apart.abs().le(config_.rotary.window), bias,
                   -std::numeric_limits<double>::infinity());
}

at::Tensor Placement::Neighbourhoods(const at::Tensor& embeddings) const {
  if (!neighbours_.defined()) return {};
  return at::cat({embeddings, embeddings.new_zeros({1, config_.hidden})})
      .index_select(0, neighbours_)
      .unflatten(0, {-1, config_.convolution.width})
      .transpose(1, 2)
      .flatten(1);
}

}  // namespace pith::model
