#include "core/model/cpu/attention.h"

#include <omp.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "core/model/cpu/causal.h"

namespace pith::model::cpu {
namespace {

constexpr int kQueriesAtOnce = 48;
// A thread takes this many parts of the work at a time, and should have several turns.
constexpr int kPartsAtOnce = 4;
constexpr int kLeastTurns = 2;

}  // namespace

RowAttention::RowAttention(const Encoder& encoder, const schedule::Batch& batch,
                           const PositionTables& tables, int threads, Workspace& workspace)
    : encoder_(encoder),
      kernels_(*encoder.kernels),
      config_(encoder.config),
      batch_(batch),
      tables_(tables),
      width_(config_.head_width()),
      longest_(RoundUp(MostKeys(batch, 0, batch.rows()), kernels_.panel_width)),
      heads_at_once_(batch.rows() * config_.key_heads() >= kLeastTurns * kPartsAtOnce * threads
                         ? config_.key_group
                         : 1) {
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
  if (config_.rotates()) Orient(layer, queries, key_and_value, one_query);
  const int parts = batch_.rows() * config_.heads / heads_at_once_;
#pragma omp for schedule(dynamic, kPartsAtOnce)
  for (int part = 0; part < parts; ++part) {
    const int row = part * heads_at_once_ / config_.heads;
    const int first_head = part * heads_at_once_ % config_.heads;
    const int first = batch_.row_starts[row];
    for (int index = first_head; index < first_head + heads_at_once_; ++index) {
      const Head head{.layer = layer,
                      .row = row,
                      .index = index,
                      .first_token = first,
                      .length = batch_.past(row).tokens + batch_.length(row),
                      .first_query = one_query ? batch_.head_token(row) : first,
                      .count = one_query ? 1 : batch_.length(row),
                      .queries = From(queries, one_query ? row : first, index * width_),
                      .keys = From(key_and_value, first, index / config_.key_group * width_)};
      if (index == first_head) PackKeysAndValues(head);
      Attend(head);
    }
  }
}

void RowAttention::Orient(int layer, Rows<float> queries, Rows<float> key_and_value,
                          bool one_query) const {
  const Layer& weights = encoder_.layers[layer];
  const int tokens = batch_.row_starts.back();
  const int asking = one_query ? batch_.rows() : tokens;
#pragma omp for
  for (int token = 0; token < tokens; ++token) {
    OrientHeads(layer, token, weights.key_norm, From(key_and_value, token).data,
                config_.key_heads());
    if (token >= asking) continue;
    OrientHeads(layer, one_query ? batch_.head_token(token) : token, weights.query_norm,
                From(queries, token).data, config_.heads);
  }
  for (int row = 0; row < std::ssize(batch_.pasts); ++row) {
    if (!batch_.pasts[row].fills) continue;
    const Rows<float> prefix = tables_.PrefixOf(config_, batch_, row, layer);
    const int length = batch_.length(row);
#pragma omp for nowait
    for (int token = 0; token < length; ++token) {
      std::copy_n(From(key_and_value, batch_.row_starts[row] + token).data, prefix.stride,
                  From(prefix, token).data);
    }
  }
}

void RowAttention::OrientHeads(int layer, int token, const NormWeights& norm, float* vectors,
                               int heads) const {
  const int half = width_ / 2;
  const float* const rotations =
      config_.is_local(layer) ? tables_.local_rotations : tables_.global_rotations;
  const float* const cos = rotations + std::ptrdiff_t{batch_.tokens[token]} * width_;
  const float* const sin = cos + half;
  for (int head = 0; head < heads; ++head, vectors += width_) {
    if (config_.head_norms) kernels_.normalize(norm.In(config_), vectors);
#pragma omp simd
    for (int i = 0; i < half; ++i) {
      const float x = vectors[i];
      const float y = vectors[half + i];
      vectors[i] = x * cos[i] - y * sin[i];
      vectors[half + i] = y * cos[i] + x * sin[i];
    }
  }
}

void RowAttention::PackKeysAndValues(const Head& head) const {
  const Panels keys{.depth = width_, .columns = head.length, .width = kernels_.panel_width};
  const Panels values{.depth = head.length, .columns = width_, .width = kernels_.panel_width};
  const auto from = [&](int offset) {
    return AfterPrefix(config_, batch_, tables_, head.layer, head.row,
                       head.index / config_.key_group * width_ + offset,
                       From(head.keys, 0, offset));
  };
  float* const packed = From(panels_, omp_get_thread_num()).data;
  keys.PackTransposed(from(0), packed);
  values.Pack(from(config_.key_width()), packed + keys.size());
}

void RowAttention::Attend(const Head& head) const {
  const int panel = kernels_.panel_width;
  const Panels key_shape{.depth = width_, .columns = head.length, .width = panel};
  const Panels value_shape{.depth = head.length, .columns = width_, .width = panel};
  float* const packed_keys = From(panels_, omp_get_thread_num()).data;
  float* const packed_values = packed_keys + key_shape.size();

  const Layer& layer = encoder_.layers[head.layer];
  const bool local = config_.is_local(head.layer);
  const Columns buckets = config_.scores_distances() ? BucketsInRow(head) : Columns{};
  if (config_.distances.as_queries) {
    ScoreDistances(head, layer.distance_queries, buckets, Const(head.keys), head.length,
                   kQueriesAtOnce);
  }

  for (int first = 0; first < head.count; first += kQueriesAtOnce) {
    const int rows = std::min(kQueriesAtOnce, head.count - first);
    const Rows<float> queries = From(head.queries, first);
    Columns keys = local ? KeysInWindow(head, first, rows) : Columns{0, head.length};
    if (config_.causal)
      keys.count -= batch_.row_starts[head.row + 1] - (head.first_query + first + rows);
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
    for (int row = 0; row < rows; ++row) Weigh(head, first + row, keys, From(scores, row).data);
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

void RowAttention::Weigh(const Head& head, int query, Columns keys, float* scores) const {
  if (config_.scores_distances()) AddDistanceScores(head, query, keys, scores);
  if (config_.is_local(head.layer)) HideBeyondWindow(head, query, keys, scores);
  int seen = keys.count;
  if (config_.causal) {
    const int past = batch_.past(head.row).tokens;
    seen = past + head.first_query + query - head.first_token + 1;
    HideOtherBranches(batch_, head.row, head.first_query + query, scores + past);
  }
  const float scale = static_cast<float>(config_.rotary.score_gain) /
                      std::sqrt(static_cast<float>(width_ * config_.score_terms));
  kernels_.softmax(scores, seen, scale);
  std::fill(scores + seen, scores + keys.count, 0.0F);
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
