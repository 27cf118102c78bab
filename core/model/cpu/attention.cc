#include "core/model/cpu/attention.h"

#include <omp.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

namespace pith::model::cpu {
namespace {

constexpr int kQueriesAtOnce = 48;

}  // namespace

RowAttention::RowAttention(const Encoder& encoder, const schedule::Batch& batch,
                           const PositionTables& tables, int threads, Workspace& workspace)
    : encoder_(encoder),
      kernels_(*encoder.kernels),
      config_(encoder.config),
      batch_(batch),
      tables_(tables),
      width_(config_.head_width()),
      longest_(RoundUp(batch.length(batch.rows() - 1), kernels_.panel_width)) {
  panels_ = workspace.panels.ReserveRows(
      threads, longest_ * (2 * RoundUp(width_, kernels_.panel_width) + kQueriesAtOnce));
  if (!config_.rotates() && !config_.scores_distances()) return;
  positions_.reserve(batch.tokens.size());
  for (const int token : batch.tokens) positions_.push_back(batch.positions[token]);
  if (config_.scores_distances()) {
    distance_scores_ = workspace.distance_scores.ReserveRows(threads * (kQueriesAtOnce + longest_),
                                                             2 * config_.distances.span);
  }
}

void RowAttention::Run(int layer, Rows<float> queries, Rows<float> key_and_value,
                       bool one_query) const {
  const int parts = batch_.rows() * config_.heads;
#pragma omp for schedule(dynamic, 4)
  for (int part = 0; part < parts; ++part) {
    const int row = part / config_.heads;
    const int index = part % config_.heads;
    const int first = batch_.row_starts[row];
    Attend({.layer = layer,
            .index = index,
            .first_token = first,
            .length = batch_.length(row),
            .first_query = one_query ? batch_.head_token(row) : first,
            .count = one_query ? 1 : batch_.length(row),
            .queries = From(queries, one_query ? row : first, index * width_),
            .keys = From(key_and_value, first, index * width_)});
  }
}

void RowAttention::Attend(const Head& head) const {
  if (config_.rotates()) {
    Rotate(head, head.queries, head.first_query, head.count);
    Rotate(head, head.keys, head.first_token, head.length);
  }
  const int panel = kernels_.panel_width;
  const Panels key_shape{.depth = width_, .columns = head.length, .width = panel};
  const Panels value_shape{.depth = head.length, .columns = width_, .width = panel};
  float* const packed_keys = From(panels_, omp_get_thread_num()).data;
  float* const packed_values = packed_keys + key_shape.size();
  key_shape.PackTransposed(Const(head.keys), packed_keys);
  value_shape.Pack(Const(From(head.keys, 0, config_.hidden)), packed_values);

  const Layer& layer = encoder_.layers[head.layer];
  const bool local = config_.is_local(head.layer);
  const Columns buckets = config_.scores_distances() ? BucketsInRow(head) : Columns{};
  if (config_.distances.as_queries) {
    ScoreDistances(head, layer.distance_queries, buckets, Const(head.keys), head.length,
                   kQueriesAtOnce);
  }

  const float scale = 1 / std::sqrt(static_cast<float>(width_ * config_.score_terms));
  for (int first = 0; first < head.count; first += kQueriesAtOnce) {
    const int rows = std::min(kQueriesAtOnce, head.count - first);
    const Rows<float> queries = From(head.queries, first);
    const Columns keys = local ? KeysInWindow(head, first, rows) : Columns{0, head.length};
    const Rows<float> scores{packed_values + value_shape.size(), RoundUp(keys.count, panel)};
    kernels_.multiply({.rows = rows,
                       .depth = width_,
                       .columns = static_cast<int>(scores.stride),
                       .in = Const(queries),
                       .weights = packed_keys + std::ptrdiff_t{keys.first} * width_,
                       .out = scores});
    if (config_.distances.as_keys) {
      ScoreDistances(head, layer.distance_keys, buckets, Const(queries), rows, 0);
    }
    for (int row = 0; row < rows; ++row) {
      float* const own = From(scores, row).data;
      if (config_.scores_distances()) AddDistanceScores(head, first + row, keys, own);
      if (local) HideBeyondWindow(head, first + row, keys, own);
      kernels_.softmax(own, keys.count, scale);
    }
    // A window uses only some rows of each panel of values, so it multiplies a panel at a time.
    const int step = keys.count == head.length ? width_ : panel;
    for (int column = 0; column < width_; column += step) {
      kernels_.multiply({.rows = rows,
                         .depth = keys.count,
                         .columns = std::min(step, width_ - column),
                         .in = Const(scores),
                         .weights = packed_values + std::ptrdiff_t{column} * head.length +
                                    std::ptrdiff_t{keys.first} * panel,
                         .out = From(queries, 0, column)});
    }
  }
}

void RowAttention::Rotate(const Head& head, Rows<float> vectors, int first_token, int count) const {
  const int half = width_ / 2;
  const float* const rotations =
      config_.is_local(head.layer) ? tables_.local_rotations : tables_.global_rotations;
  for (int token = 0; token < count; ++token) {
    const float* const cos =
        rotations + std::ptrdiff_t{batch_.tokens[first_token + token]} * width_;
    const float* const sin = cos + half;
    float* const vector = From(vectors, token).data;
#pragma omp simd
    for (int i = 0; i < half; ++i) {
      const float x = vector[i];
      const float y = vector[half + i];
      vector[i] = x * cos[i] - y * sin[i];
      vector[half + i] = y * cos[i] + x * sin[i];
    }
  }
}

// May include keys that none of the queries sees.
RowAttention::Columns RowAttention::KeysInWindow(const Head& head, int first_query,
                                                 int queries) const {
  const std::span<const int> row = std::span(positions_).subspan(head.first_token, head.length);
  const auto ends =
      std::ranges::minmax(std::span(positions_).subspan(head.first_query + first_query, queries));
  const auto seen = [&](int key) {
    return row[key] >= ends.min - config_.rotary.window &&
           row[key] <= ends.max + config_.rotary.window;
  };
  int first = 0;
  int end = head.length;
  while (!seen(first)) ++first;
  while (!seen(end - 1)) --end;
  first -= first % kernels_.panel_width;
  return {first, end - first};
}

void RowAttention::HideBeyondWindow(const Head& head, int query, Columns keys,
                                    float* scores) const {
  const int* const row = positions_.data() + head.first_token;
  for (int i = 0; i < keys.count; ++i) {
    if (std::abs(positions_[head.first_query + query] - row[keys.first + i]) >
        config_.rotary.window) {
      scores[i] = -std::numeric_limits<float>::infinity();
    }
  }
}

RowAttention::Columns RowAttention::BucketsInRow(const Head& head) const {
  const auto [low, high] =
      std::ranges::minmax(std::span(positions_).subspan(head.first_token, head.length));
  const int first =
      static_cast<int>(tables_.buckets[low - high]) / kernels_.panel_width * kernels_.panel_width;
  return {first, static_cast<int>(tables_.buckets[high - low]) + 1 - first};
}

Rows<float> RowAttention::OwnDistanceScores() const {
  return From(distance_scores_, omp_get_thread_num() * (kQueriesAtOnce + longest_));
}

void RowAttention::ScoreDistances(const Head& head, const PackedDistances& distances,
                                  Columns buckets, Rows<const float> vectors, int count,
                                  int first_row) const {
  // Whole panels are faster, and each row of the scores has room for them.
  kernels_.multiply({.rows = count,
                     .depth = width_,
                     .columns = RoundUp(buckets.count, kernels_.panel_width),
                     .in = vectors,
                     .weights = distances.Of(head.index) + std::ptrdiff_t{buckets.first} * width_,
                     .out = From(OwnDistanceScores(), first_row, buckets.first)});
}

void RowAttention::AddDistanceScores(const Head& head, int query, Columns keys,
                                     float* scores) const {
  const int* const row = positions_.data() + head.first_token;
  const Rows<float> all = OwnDistanceScores();
  const float* const of_query = From(all, query % kQueriesAtOnce).data;
  const Rows<float> of_keys = From(all, kQueriesAtOnce + keys.first);
  for (int i = 0; i < keys.count; ++i) {
    const std::int64_t bucket =
        tables_.buckets[positions_[head.first_query + query] - row[keys.first + i]];
    if (config_.distances.as_keys) scores[i] += of_query[bucket];
    if (config_.distances.as_queries) scores[i] += From(of_keys, i).data[bucket];
  }
}

}  // namespace pith::model::cpu
