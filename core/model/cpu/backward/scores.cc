#include "core/model/cpu/backward/scores.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <span>

#include "core/model/cpu/causal.h"

namespace pith::model::cpu {

void ZeroRows(Rows<float> rows, int count, int columns) {
  for (int row = 0; row < count; ++row) std::fill_n(From(rows, row).data, columns, 0.0F);
}

HeadScores::HeadScores(const GradientContext& context, const RowHead& head,
                       const HeadScratch& scratch)
    : context_(context),
      config_(context.config()),
      kernels_(*context.encoder.kernels),
      layer_(context.encoder.layers[head.layer]),
      head_(head),
      scratch_(scratch),
      width_(config_.head_width()),
      query_positions_(context.batch.rows.positions.data() + head.first_query),
      key_positions_(context.batch.rows.positions.data() + head.first_token) {
  const int panel = kernels_.panel_width;
  Orient(RecordedQueries(), head.first_query, head.queries, layer_.query_norm, scratch.queries);
  if (head.first_of_group) {
    const SplitRows keys = Recorded(0);
    for (int key = 0; key < head.past; ++key) {
      std::copy_n(keys[key], width_, From(scratch.keys, key).data);
    }
    Orient(RecordedOwn(0), head.first_token, head.length - head.past, layer_.key_norm,
           From(scratch.keys, head.past));
    PackColumns({.rest = Const(scratch.keys)}, scratch.key_columns);
  }
  if (!config_.scores_distances()) return;

  const auto [low, high] = std::ranges::minmax(std::span(key_positions_, head.length));
  first_bucket_ = static_cast<int>(context.tables.buckets[low - high]) / panel * panel;
  buckets_ = static_cast<int>(context.tables.buckets[high - low]) + 1 - first_bucket_;
  if (config_.distances.as_queries) {
    ScoreDistances(layer_.distance_queries, scratch.keys, head.length, scratch.key_distances);
  }
}

ScoreBlock HeadScores::BlockFrom(int first_query) const {
  const int queries = std::min(HeadScratch::kBlockQueries, head_.queries - first_query);
  int first = 0;
  int end = head_.length;
  if (config_.causal) {
    end = head_.past + head_.first_query - head_.first_token + first_query + queries;
  } else if (config_.is_local(head_.layer)) {
    const auto ends = std::ranges::minmax(std::span(query_positions_ + first_query, queries));
    const auto seen = [&](int key) {
      return key_positions_[key] >= ends.min - config_.rotary.window &&
             key_positions_[key] <= ends.max + config_.rotary.window;
    };
    while (!seen(first)) ++first;
    while (!seen(end - 1)) --end;
    first -= first % kernels_.panel_width;
  }
  return {first_query, queries, first, end - first};
}

template <typename Visit>
void HeadScores::ForEachPair(const ScoreBlock& block, Visit visit) const {
  const std::int32_t* const keys = key_positions_ + block.first_key;
  for (int query = 0; query < block.queries; ++query) {
    const std::int64_t* const buckets =
        context_.tables.buckets + query_positions_[block.first_query + query];
    for (int key = 0; key < block.keys; ++key) {
      visit(query, key, static_cast<int>(buckets[-keys[key]]) - first_bucket_);
    }
  }
}

template <typename Visit>
void HeadScores::ForEachPairByKey(const ScoreBlock& block, Visit visit) const {
  const std::int32_t* const queries = query_positions_ + block.first_query;
  for (int key = 0; key < block.keys; ++key) {
    const std::int64_t* const buckets =
        context_.tables.buckets - key_positions_[block.first_key + key];
    for (int query = 0; query < block.queries; ++query) {
      visit(query, key, static_cast<int>(buckets[queries[query]]) - first_bucket_);
    }
  }
}

void HeadScores::Score(const ScoreBlock& block) const {
  const Rows<float> queries = From(scratch_.queries, block.first_query);
  const Rows<float> scores = scratch_.shares;
  kernels_.multiply({.rows = block.queries,
                     .depth = width_,
                     .columns = RoundUp(block.keys, kernels_.panel_width),
                     .in = Const(queries),
                     .weights = scratch_.key_columns + std::ptrdiff_t{block.first_key} * width_,
                     .out = scores});
  if (config_.distances.as_keys) {
    const Rows<float> terms = scratch_.query_distances;
    ScoreDistances(layer_.distance_keys, queries, block.queries, terms);
    ForEachPair(block, [&](int query, int key, int bucket) {
      From(scores, query).data[key] += From(terms, query).data[bucket];
    });
  }
  if (config_.distances.as_queries) {
    const Rows<float> terms = From(scratch_.key_distances, block.first_key);
    ForEachPairByKey(block, [&](int query, int key, int bucket) {
      From(scores, query).data[key] += From(terms, key).data[bucket];
    });
  }
  if (config_.is_local(head_.layer)) HideBeyondWindow(block);
  if (config_.causal) HideLaterKeys(block);
}

void HeadScores::StartReverse() const {
  if (!head_.first_of_group) return;
  Panels{.depth = head_.length, .columns = width_, .width = kernels_.panel_width}.Pack(
      Const(scratch_.keys), scratch_.key_rows);
  ZeroRows(scratch_.d_keys, head_.length, RoundUp(width_, kernels_.panel_width));
  if (config_.distances.as_queries) ZeroRows(scratch_.d_key_distances, head_.length, buckets_);
}

void HeadScores::Reverse(const ScoreBlock& block) const {
  const Rows<float> d_scores = scratch_.d_scores;
  const Rows<float> d_queries = From(scratch_.d_queries, block.first_query);
  SumOverKeys(block, d_scores, d_queries);
  AddSumOverQueries(block, d_scores, From(scratch_.queries, block.first_query), scratch_.d_keys);
  if (config_.distances.as_keys) {
    const Rows<float> d_terms = scratch_.query_distances;
    ZeroRows(d_terms, block.queries, buckets_);
    ForEachPair(block, [&](int query, int key, int bucket) {
      From(d_terms, query).data[bucket] += From(d_scores, query).data[key];
    });
    ReverseDistances(layer_.distance_keys, d_terms, block.queries, d_queries);
  }
  if (config_.distances.as_queries) {
    const Rows<float> d_terms = From(scratch_.d_key_distances, block.first_key);
    ForEachPairByKey(block, [&](int query, int key, int bucket) {
      From(d_terms, key).data[bucket] += From(d_scores, query).data[key];
    });
  }
}

void HeadScores::FinishReverse() const {
  if (config_.distances.as_queries) {
    ReverseDistances(layer_.distance_queries, scratch_.d_key_distances, head_.length,
                     scratch_.d_keys);
  }
  ReverseOrient(RecordedQueries(), head_.first_query, head_.queries, layer_.query_norm,
                scratch_.d_queries);
  if (!head_.last_of_group) return;
  ReverseOrient(RecordedOwn(0), head_.first_token, head_.length - head_.past, layer_.key_norm,
                From(scratch_.d_keys, head_.past));
}

void HeadScores::PackColumns(const SplitRows& of_keys, float* panels) const {
  const int panel = kernels_.panel_width;
  for (int first = 0; first < head_.length; first += panel) {
    const Rows<float> to{panels + std::ptrdiff_t{first} * width_, panel};
    const int keys = std::min(panel, head_.length - first);
    if (keys < panel) ZeroRows(to, width_, panel);
    const int early = std::clamp(of_keys.count - first, 0, keys);
    if (early > 0) context_.kernels.transpose(From(of_keys.first, first), early, width_, to);
    if (early == keys) continue;
    context_.kernels.transpose(From(of_keys.rest, first + early - of_keys.count), keys - early,
                               width_, From(to, 0, early));
  }
}

void HeadScores::SumOverKeys(const ScoreBlock& block, Rows<float> matrix, Rows<float> out) const {
  // A window uses only some rows of each panel, so this multiplies a panel at a time.
  const int panel = kernels_.panel_width;
  for (int column = 0; column < width_; column += panel) {
    kernels_.multiply({.rows = block.queries,
                       .depth = block.keys,
                       .columns = std::min(panel, width_ - column),
                       .in = Const(matrix),
                       .weights = scratch_.key_rows + std::ptrdiff_t{column} * head_.length +
                                  std::ptrdiff_t{block.first_key} * panel,
                       .out = From(out, 0, column)});
  }
}

void HeadScores::AddSumOverQueries(const ScoreBlock& block, Rows<float> matrix,
                                   Rows<float> of_queries, Rows<float> out) const {
  context_.kernels.transpose(Const(matrix), block.queries, block.keys, scratch_.transposed);
  Panels{.depth = block.queries, .columns = width_, .width = kernels_.panel_width}.Pack(
      Const(of_queries), scratch_.block_rows);
  const Rows<float> sums = From(out, block.first_key);
  kernels_.multiply({.rows = block.keys,
                     .depth = block.queries,
                     .columns = RoundUp(width_, kernels_.panel_width),
                     .in = Const(scratch_.transposed),
                     .weights = scratch_.block_rows,
                     .out = sums,
                     .residual = Const(sums)});
}

Rows<float> HeadScores::RecordedQueries() const {
  return From(context_.workspace.RecordOf(head_.layer).query, head_.first_output,
              head_.index * width_);
}

Rows<float> HeadScores::RecordedOwn(int offset) const {
  return From(context_.workspace.RecordOf(head_.layer).key_and_value, head_.first_token,
              head_.index / config_.key_group * width_ + offset);
}

SplitRows HeadScores::Recorded(int offset) const {
  return AfterPrefix(config_, context_.batch.rows, context_.tables, head_.layer, head_.row,
                     head_.index / config_.key_group * width_ + offset, RecordedOwn(offset));
}

void HeadScores::Orient(Rows<float> recorded, int first_token, int count, const NormWeights& norm,
                        Rows<float> oriented) const {
  for (int token = 0; token < count; ++token) {
    float* const vector = From(oriented, token).data;
    std::copy_n(From(recorded, token).data, width_, vector);
    if (config_.head_norms) kernels_.normalize(norm.In(config_), vector);
    if (config_.rotates()) Rotate(first_token + token, 1, vector);
  }
}

void HeadScores::ReverseOrient(Rows<float> recorded, int first_token, int count,
                               const NormWeights& norm, Rows<float> d_oriented) const {
  for (int token = 0; token < count; ++token) {
    float* const d_vector = From(d_oriented, token).data;
    float* const vector = From(recorded, token).data;
    if (config_.rotates()) Rotate(first_token + token, -1, d_vector);
    if (config_.head_norms) context_.kernels.reverse_normalize(norm.In(config_), vector, d_vector);
    std::copy_n(d_vector, width_, vector);
  }
}

void HeadScores::Rotate(int token, float direction, float* vector) const {
  const int half = width_ / 2;
  const float* const rotations = config_.is_local(head_.layer) ? context_.tables.local_rotations
                                                               : context_.tables.global_rotations;
  const float* const cos = rotations + std::ptrdiff_t{token} * width_;
  const float* const sin = cos + half;
#pragma omp simd
  for (int i = 0; i < half; ++i) {
    const float x = vector[i];
    const float y = vector[half + i];
    vector[i] = x * cos[i] - y * sin[i] * direction;
    vector[half + i] = y * cos[i] + x * sin[i] * direction;
  }
}

void HeadScores::HideLaterKeys(const ScoreBlock& block) const {
  for (int query = 0; query < block.queries; ++query) {
    float* const scores = From(scratch_.shares, query).data;
    const int seen = block.keys - (block.queries - 1 - query);
    std::fill(scores + seen, scores + block.keys, -std::numeric_limits<float>::infinity());
    HideOtherBranches(context_.batch.rows, head_.row, head_.first_query + block.first_query + query,
                      scores + head_.past);
  }
}

void HeadScores::HideBeyondWindow(const ScoreBlock& block) const {
  constexpr float kHidden = -std::numeric_limits<float>::infinity();
  const std::int32_t* const keys = key_positions_ + block.first_key;
  const int window = config_.rotary.window;
  for (int query = 0; query < block.queries; ++query) {
    const int position = query_positions_[block.first_query + query];
    float* const scores = From(scratch_.shares, query).data;
#pragma omp simd
    for (int key = 0; key < block.keys; ++key) {
      scores[key] = std::abs(position - keys[key]) > window ? kHidden : scores[key];
    }
  }
}

void HeadScores::ScoreDistances(const PackedDistances& distances, Rows<float> vectors, int count,
                                Rows<float> by_bucket) const {
  kernels_.multiply({.rows = count,
                     .depth = width_,
                     .columns = RoundUp(buckets_, kernels_.panel_width),
                     .in = Const(vectors),
                     .weights = distances.Of(head_.index) + std::ptrdiff_t{first_bucket_} * width_,
                     .out = by_bucket});
}

void HeadScores::ReverseDistances(const PackedDistances& distances, Rows<float> d_by_bucket,
                                  int count, Rows<float> d_vectors) const {
  context_.kernels.multiply_transposed(
      {.rows = count,
       .depth = buckets_,
       .columns = width_,
       .in = Const(d_by_bucket),
       .panels = {distances.Of(head_.index) + std::ptrdiff_t{first_bucket_} * width_,
                  std::ptrdiff_t{width_} * kernels_.panel_width},
       .out = d_vectors,
       .add = true});
}

}  // namespace pith::model::cpu
