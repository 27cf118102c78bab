#include "core/model/passes/positions.h"

#include <limits>
#include <vector>

#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/einsum.h>
#include <ATen/ops/full.h>
#include <ATen/ops/pow.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/where.h>

#include "core/model/device/transfer.h"
#include "core/model/passes/modules.h"

namespace pith::model {

at::Tensor DistanceTable(const Config& config, const Weights& weights) {
  if (!config.scores_distances()) return {};
  return config.distances.normalized ? ApplyNorm(config, weights.distances, weights.distance_norm)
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

at::Tensor RotaryFrequencies(const Config& config, bool local) {
  // In float32 like transformers, whose rounding of far positions' angles the weights have learnt.
  const int width = config.head_width();
  const double base = local ? config.rotary.local_base : config.rotary.global_base;
  const at::Tensor plain =
      at::pow(base, at::arange(0, width, 2, at::kFloat).div(width)).reciprocal();
  return config.rotary.divisors.empty() ? plain : plain.div(at::tensor(config.rotary.divisors));
}

PositionEncoding::PositionEncoding(const Config& config, int farthest, c10::Device device) {
  if (config.rotates()) {
    const at::Tensor both =
        at::stack({RotaryFrequencies(config, false), RotaryFrequencies(config, true)});
    frequencies = ToDevice(at::stack({both.neg(), both}, 1).view({2, 1, 1, 2, -1}), device);
  }
  if (config.scores_distances()) {
    host_buckets = DistanceBuckets(config, farthest);
    buckets = ToDevice(host_buckets, device);
  }
}

BatchPositions::BatchPositions(const Config& config, const PositionEncoding& encoding,
                               const DeviceBatch& lists, int farthest)
    : config_(config), farthest_(farthest) {
  if (!config.rotates() && !config.scores_distances()) return;
  positions_ = lists.positions.index_select(0, lists.tokens);
  if (config.causal) branches_ = lists.type_ids.index_select(0, lists.tokens);
  if (config.rotates()) {
    const at::Tensor angles = encoding.frequencies.mul(positions_.view({-1, 1, 1, 1}));
    cosines_ = angles.cos();
    sines_ = angles.sin();
  }
  if (config.scores_distances()) {
    const std::int64_t first = encoding.buckets.numel() / 2 - farthest;
    const auto* reached = encoding.host_buckets.const_data_ptr<std::int64_t>() + first;
    first_bucket_ = reached[0];
    bucket_count_ = reached[2 * farthest] + 1 - first_bucket_;
    buckets_ = encoding.buckets.narrow(0, first, 2 * farthest + 1).sub(first_bucket_);
  }
}

at::Tensor BatchPositions::Reachable(const at::Tensor& table) const {
  return table.defined() ? table.narrow(0, first_bucket_, bucket_count_) : table;
}

at::Tensor BatchPositions::Rotate(int layer, const at::Tensor& x, const at::Tensor& tokens) const {
  if (!config_.rotates()) return x;
  const auto pick = [&](const at::Tensor& table) {
    const at::Tensor all = table[config_.is_local(layer) ? 1 : 0];
    return tokens.defined() ? all.index_select(0, tokens) : all;
  };
  // The same place in a head's two halves is a point (a, b), which becomes
  // (a cos - b sin, b cos + a sin).
  const at::Tensor halves = x.unflatten(1, {-1, 2, config_.head_width() / 2});
  return halves.mul(pick(cosines_))
      .addcmul(halves.flip(2), pick(sines_))
      .flatten(1)
      .to(x.scalar_type());
}

PairTerms BatchPositions::Pairs(const at::Tensor& query_tokens, const at::Tensor& key_tokens,
                                const at::Tensor& mask) const {
  PairTerms pairs{.mask = mask};
  const bool has_window = config_.hides_keys(farthest_);
  if (!config_.scores_distances() && !has_window && !config_.causal) return pairs;
  const auto of_queries = [&](const at::Tensor& list) {
    return list.index_select(0, query_tokens.flatten()).view({query_tokens.size(0), 1, -1, 1});
  };
  const auto of_keys = [&](const at::Tensor& list) {
    return list.index_select(0, key_tokens.flatten()).view({key_tokens.size(0), 1, 1, -1});
  };
  const auto only = [&](const at::Tensor& seen) {
    return at::where(seen, mask.defined() ? mask : cosines_.new_zeros({}),
                     -std::numeric_limits<double>::infinity());
  };
  const at::Tensor apart = of_queries(positions_).sub(of_keys(positions_));
  if (config_.causal) {
    const at::Tensor branches = of_keys(branches_);
    pairs.mask = only(
        apart.ge(0).logical_and_(branches.eq(of_queries(branches_)).logical_or_(branches.eq(0))));
  }
  if (config_.scores_distances()) pairs.buckets = buckets_.take(apart.add(farthest_).to(at::kLong));
  if (has_window) pairs.local_mask = only(apart.abs().le(config_.rotary.window));
  return pairs;
}

at::Tensor BatchPositions::ScoreBias(int layer, const PairTerms& pairs,
                                     const DistanceVectors& distances, const at::Tensor& queries,
                                     const at::Tensor& keys) const {
  at::Tensor bias = HasWindow(layer) ? pairs.local_mask : pairs.mask;
  const auto add = [&](const char* product, const at::Tensor& tokens, const at::Tensor& table,
                       int bucket_dimension) {
    if (!table.defined()) return;
    // Scaled before the product, which could otherwise leave float16's range.
    const at::Tensor term =
        at::einsum(product, {tokens, table.mul(config_.score_scale())})
            .gather(bucket_dimension, pairs.buckets.expand({-1, config_.heads, -1, -1}));
    bias = bias.defined() ? term.add(bias) : term;
  };
  add("rhqw,bhw->rhqb", queries, distances.keys, 3);
  add("rhkw,bhw->rhbk", keys, distances.queries, 2);
  return bias;
}

}  // namespace pith::model
