// The memory of a differentiable pass. None of it grows faster than the tokens.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "core/model/cpu/encoder.h"

namespace pith::model::cpu {

// What the backward pass needs of one layer's forward pass, with a row for each token. It
// overwrites the projections and the slopes with gradients.
struct LayerRecord {
  Rows<float> query, key_and_value;  // Not yet normalised or rotated.
  Rows<float> attention_norm_input, output_norm_input;
  // The derivatives of the feed-forward's activations, in the outputs of `up` and of any gate.
  Rows<float> up_slopes, gate_slopes;

  Rows<float> InputOf(const NormWeights& norm, const Layer& layer) const {
    return &norm == &layer.attention_norm ? attention_norm_input : output_norm_input;
  }
};

// One thread's space for one head of one row.
struct HeadScratch {
  static constexpr int kBlockQueries = 48;  // The queries whose scores exist at one time.

  // A row for each token, as wide as a head.
  Rows<float> queries, keys, d_queries, d_keys, d_values;
  // Panels: with a column for each key, a row for each key, or a row for each query of a block.
  float *key_columns, *value_columns, *key_rows, *block_rows;
  // One entry for each key.
  float *keep, *d_keep, *d_attention;
  // A row for each query of a block and a column for each key, and the reverse.
  Rows<float> shares, weights, d_scores, transposed;
  // A column for each bucket of distance, and a row for each query of a block or for each key.
  Rows<float> query_distances, key_distances, d_key_distances;
};

// What the size of a workspace depends on, beside the model.
struct WorkspaceShape {
  int rows = 0;
  int tokens = 0;
  int longest = 0;  // With any prefix.
  int threads = 1;
  // As many of the last layers as fit in this keep their records, and at least one. Each of the
  // others keeps its input, and is run again when the backward pass reaches it.
  std::size_t max_record_bytes = std::size_t{1} << 30;
};

// Every row has room up to a multiple of the panels' width.
struct GradientWorkspace {
  static std::size_t Bytes(const Config& config, const WorkspaceShape& shape);
  // Lays a workspace out in `memory`, which grows if it must.
  static GradientWorkspace In(Buffer& memory, const Config& config, const WorkspaceShape& shape);

  bool RunsTwice(int layer) const { return layer < std::ssize(inputs); }
  // Layers that run twice borrow the first record.
  const LayerRecord& RecordOf(int layer) const {
    return records[std::max<std::ptrdiff_t>(layer - std::ssize(inputs), 0)];
  }

  std::vector<Rows<float>> inputs;
  std::vector<LayerRecord> records;
  std::vector<HeadScratch> scratch;  // For each thread.
  // Values on the way forward, and their gradients on the way back. `branch` is the input of
  // attention or the feed-forward, where that is not `x` itself.
  Rows<float> x, head_tokens, branch, attended, wide;
  // A row for each head and a column for each token, so that no two threads add to one sum.
  Rows<float> d_keep, d_attention;
};

}  // namespace pith::model::cpu
