#include "core/model/cpu/encoder.h"

#include <omp.h>

#include <algorithm>
#include <cmath>

namespace pith::model::cpu {
namespace {

// One batch's way through the layers. Every thread of a team calls each method, in step.
class Pass {
 public:
  struct Workspace {
    Buffer x, y, query, key_and_value, wide, attention;
  };

  // Allocates all that the pass needs, since nothing may be thrown inside a team.
  Pass(const Encoder& encoder, const schedule::Batch& batch, int threads, Workspace& workspace)
      : kernels_(*encoder.kernels),
        config_(encoder.config),
        batch_(batch),
        hidden_(config_.hidden),
        tokens_(static_cast<int>(batch.tokens.size())),
        head_width_(hidden_ / config_.heads) {
    const int most = std::max(tokens_, static_cast<int>(batch.ids.size()));
    x_ = workspace.x.ReserveRows(most, hidden_);
    y_ = workspace.y.ReserveRows(most, hidden_);
    query_ = workspace.query.ReserveRows(most, hidden_);
    key_and_value_ = workspace.key_and_value.ReserveRows(most, 2 * hidden_);
    wide_ = workspace.wide.ReserveRows(most, std::max(config_.intermediate, 2 * hidden_));
    const int longest = RoundUp(batch.length(batch.rows() - 1), kernels_.panel_width);
    attention_ = workspace.attention.ReserveRows(
        threads, longest * (2 * RoundUp(head_width_, kernels_.panel_width) + kQueriesAtOnce));
  }

  // Fills in x_, and the first layer's projections, which each distinct token needs only once.
  void Begin(const Layer& layer, Rows<const float> embeddings) const {
    const int distinct = static_cast<int>(batch_.ids.size());
    layer.query.Apply({.rows = distinct, .in = embeddings, .out = y_});
    layer.key_and_value.Apply({.rows = distinct, .in = embeddings, .out = wide_});
#pragma omp for
    for (int token = 0; token < tokens_; ++token) {
      const int listed = batch_.tokens[token];
      std::copy_n(From(embeddings, listed).data, hidden_, From(x_, token).data);
      std::copy_n(From(y_, listed).data, hidden_, From(query_, token).data);
      std::copy_n(From(wide_, listed).data, 2 * hidden_, From(key_and_value_, token).data);
    }
  }

  void RunLayer(const Layer& layer, bool projected) const {
    if (!projected) {
      layer.query.Apply({.rows = tokens_, .in = Const(x_), .out = query_});
      layer.key_and_value.Apply({.rows = tokens_, .in = Const(x_), .out = key_and_value_});
    }
    Attend(/*first_only=*/false);
    Finish(layer, tokens_, x_);
  }

  void RunLastLayer(const Layer& layer, bool projected, Rows<float> first_tokens) const {
    if (!projected) {
      layer.key_and_value.Apply({.rows = tokens_, .in = Const(x_), .out = key_and_value_});
    }
#pragma omp for
    for (int row = 0; row < batch_.rows(); ++row) {
      std::copy_n(From(x_, batch_.row_starts[row]).data, hidden_, From(first_tokens, row).data);
    }
    layer.query.Apply({.rows = batch_.rows(), .in = Const(first_tokens), .out = query_});
    Attend(/*first_only=*/true);
    Finish(layer, batch_.rows(), first_tokens);
  }

 private:
  static constexpr int kQueriesAtOnce = 48;

  // Overwrites each query with what it attends to.
  void Attend(bool first_only) const {
    const int parts = batch_.rows() * config_.heads;
#pragma omp for schedule(dynamic, 4)
    for (int part = 0; part < parts; ++part) {
      const int row = part / config_.heads;
      const int column = part % config_.heads * head_width_;
      const int first = batch_.row_starts[row];
      AttendInHead(From(query_, first_only ? row : first, column),
                   first_only ? 1 : batch_.length(row), Const(From(key_and_value_, first, column)),
                   batch_.length(row));
    }
  }

  void AttendInHead(Rows<float> queries, int count, Rows<const float> keys, int length) const {
    const Panels key_shape{.depth = head_width_, .columns = length, .width = kernels_.panel_width};
    const Panels value_shape{.depth = length, .columns = head_width_, .width = key_shape.width};
    float* const packed_keys = From(attention_, omp_get_thread_num()).data;
    float* const packed_values = packed_keys + key_shape.size();
    const Rows<float> scores{packed_values + value_shape.size(), RoundUp(length, key_shape.width)};
    key_shape.PackTransposed(keys, packed_keys);
    value_shape.Pack(From(keys, 0, hidden_), packed_values);

    const float scale = 1 / std::sqrt(static_cast<float>(head_width_));
    for (int first = 0; first < count; first += kQueriesAtOnce) {
      const int rows = std::min(kQueriesAtOnce, count - first);
      kernels_.multiply({.rows = rows,
                         .depth = head_width_,
                         .columns = static_cast<int>(scores.stride),
                         .in = Const(From(queries, first)),
                         .weights = packed_keys,
                         .out = scores});
      for (int row = 0; row < rows; ++row) kernels_.softmax(From(scores, row).data, length, scale);
      kernels_.multiply({.rows = rows,
                         .depth = length,
                         .columns = head_width_,
                         .in = Const(scores),
                         .weights = packed_values,
                         .out = From(queries, first)});
    }
  }

  // Everything after attention. `x` is the layer's input, and becomes its output.
  void Finish(const Layer& layer, int rows, Rows<float> x) const {
    layer.attention_out.Apply({.rows = rows, .in = Const(query_), .out = y_, .residual = Const(x)});
    Normalize(layer.attention_norm, rows, y_);
    layer.up.Apply(
        {.rows = rows, .in = Const(y_), .out = wide_, .activation = &config_.activation});
    layer.down.Apply({.rows = rows, .in = Const(wide_), .out = x, .residual = Const(y_)});
    Normalize(layer.output_norm, rows, x);
  }

  void Normalize(const NormWeights& weights, int rows, Rows<float> x) const {
    const Norm norm{hidden_, weights.weight.data(), weights.bias.data(),
                    static_cast<float>(config_.norm_epsilon)};
#pragma omp for
    for (int row = 0; row < rows; ++row) kernels_.normalize(norm, From(x, row).data);
  }

  const Kernels& kernels_;
  const Config& config_;
  const schedule::Batch& batch_;
  int hidden_;
  int tokens_;
  int head_width_;
  Rows<float> x_, y_, query_, key_and_value_, wide_;
  Rows<float> attention_;  // One row of scratch space for each thread.
};

}  // namespace

void Encoder::Run(const schedule::Batch& batch, const float* embeddings, float* first_tokens,
                  int threads) const {
  thread_local Pass::Workspace workspace;
  const Pass pass(*this, batch, threads, workspace);
#pragma omp parallel num_threads(threads)
  {
    pass.Begin(layers.front(), {embeddings, config.hidden});
    for (std::size_t i = 0; i + 1 < layers.size(); ++i) pass.RunLayer(layers[i], i == 0);
    pass.RunLastLayer(layers.back(), layers.size() == 1, {first_tokens, config.hidden});
  }
}

}  // namespace pith::model::cpu
