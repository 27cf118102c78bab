#include "core/model/cpu/encoder.h"

#include <algorithm>

#include "core/model/cpu/attention.h"

namespace pith::model::cpu {
namespace {

// One batch's way through the layers. Every thread of a team calls each method, in step.
class Pass {
 public:
  struct Workspace {
    Buffer x, y, query, key_and_value, wide;
    Attention::Workspace attention;
  };

  // Allocates all that the pass needs, since nothing may be thrown inside a team.
  Pass(const Encoder& encoder, const schedule::Batch& batch, const PositionTables& tables,
       int threads, Workspace& workspace)
      : kernels_(*encoder.kernels),
        config_(encoder.config),
        layers_(encoder.layers),
        batch_(batch),
        attention_(encoder, batch, tables, threads, workspace.attention),
        hidden_(config_.hidden),
        tokens_(static_cast<int>(batch.tokens.size())) {
    const int most = std::max(tokens_, static_cast<int>(batch.ids.size()));
    x_ = workspace.x.ReserveRows(most, hidden_);
    y_ = workspace.y.ReserveRows(most, hidden_);
    query_ = workspace.query.ReserveRows(most, hidden_);
    key_and_value_ = workspace.key_and_value.ReserveRows(most, 2 * hidden_);
    wide_ = workspace.wide.ReserveRows(
        most, std::max((config_.gated ? 2 : 1) * config_.intermediate, 2 * hidden_));
  }

  // Fills in x_, and the first layer's projections, which each distinct token needs only once.
  void Begin(Rows<const float> embeddings) const {
    const int distinct = static_cast<int>(batch_.ids.size());
    layers_.front().query.Apply({.rows = distinct, .in = embeddings, .out = y_});
    layers_.front().key_and_value.Apply({.rows = distinct, .in = embeddings, .out = wide_});
#pragma omp for
    for (int token = 0; token < tokens_; ++token) {
      const int listed = batch_.tokens[token];
      std::copy_n(From(embeddings, listed).data, hidden_, From(x_, token).data);
      std::copy_n(From(y_, listed).data, hidden_, From(query_, token).data);
      std::copy_n(From(wide_, listed).data, 2 * hidden_, From(key_and_value_, token).data);
    }
  }

  void RunLayer(int index) const {
    const Layer& layer = layers_[index];
    if (index > 0) {
      const Rows<const float> input = InputOf(layer.attention_norm, tokens_, x_);
      layer.query.Apply({.rows = tokens_, .in = input, .out = query_});
      layer.key_and_value.Apply({.rows = tokens_, .in = input, .out = key_and_value_});
    }
    attention_.Run(index, query_, key_and_value_, /*first_only=*/false);
    Finish(layer, tokens_, x_);
  }

  void RunLayerForFirstTokens(int index, Rows<float> output) const {
    const Layer& layer = layers_[index];
    if (index > 0) {
      layer.key_and_value.Apply({.rows = tokens_,
                                 .in = InputOf(layer.attention_norm, tokens_, x_),
                                 .out = key_and_value_});
    }
    const int rows = batch_.rows();
#pragma omp for
    for (int row = 0; row < rows; ++row) {
      std::copy_n(From(x_, batch_.row_starts[row]).data, hidden_, From(output, row).data);
    }
    layer.query.Apply(
        {.rows = rows, .in = InputOf(layer.attention_norm, rows, output), .out = query_});
    attention_.Run(index, query_, key_and_value_, /*first_only=*/true);
    Finish(layer, rows, output);
  }

  void CopyEveryToken(Rows<float> output) const {
#pragma omp for
    for (int token = 0; token < tokens_; ++token) {
      std::copy_n(From(x_, token).data, hidden_, From(output, token).data);
    }
  }

 private:
  // Everything after attention. `x` is the layer's input, and becomes its output.
  void Finish(const Layer& layer, int rows, Rows<float> x) const {
    const Rows<float> middle = config_.pre_norm ? x : y_;
    layer.attention_out.Apply(
        {.rows = rows, .in = Const(query_), .out = middle, .residual = Const(x)});
    if (!config_.pre_norm) Normalize(layer.attention_norm, rows, middle, middle);
    const Rows<const float> input = InputOf(layer.output_norm, rows, middle);
    layer.up.Apply({.rows = rows, .in = input, .out = wide_, .activation = &config_.activation});
    if (layer.gate) Gate(*layer.gate, rows, input);
    layer.down.Apply({.rows = rows, .in = Const(wide_), .out = x, .residual = Const(middle)});
    if (!config_.pre_norm) Normalize(layer.output_norm, rows, x, x);
  }

  // What half of a layer reads of `x`. It lasts until y_ is next written.
  Rows<const float> InputOf(const NormWeights& norm, int rows, Rows<float> x) const {
    if (!config_.pre_norm || norm.weight.empty()) return Const(x);
    Normalize(norm, rows, x, y_);
    return Const(y_);
  }

  void Gate(const PackedLinear& gate, int rows, Rows<const float> input) const {
    const int width = config_.intermediate;
    gate.Apply({.rows = rows, .in = input, .out = From(wide_, 0, width)});
#pragma omp for
    for (int row = 0; row < rows; ++row) {
      float* const values = From(wide_, row).data;
#pragma omp simd
      for (int i = 0; i < width; ++i) values[i] *= values[width + i];
    }
  }

  void Normalize(const NormWeights& weights, int rows, Rows<float> from, Rows<float> to) const {
    const Norm norm{hidden_, weights.weight.data(), weights.bias.data(),
                    static_cast<float>(config_.norm_epsilon)};
#pragma omp for
    for (int row = 0; row < rows; ++row) {
      if (from.data != to.data) std::copy_n(From(from, row).data, hidden_, From(to, row).data);
      kernels_.normalize(norm, From(to, row).data);
    }
  }

  const Kernels& kernels_;
  const Config& config_;
  const std::vector<Layer>& layers_;
  const schedule::Batch& batch_;
  Attention attention_;
  int hidden_;
  int tokens_;
  Rows<float> x_, y_, query_, key_and_value_, wide_;
};

}  // namespace

PackedDistances::PackedDistances(const Kernels& kernels, const Config& config,
                                 std::span<const float> vectors)
    : shape_{.depth = config.head_width(),
             .columns = static_cast<int>(vectors.size() / config.hidden),
             .width = kernels.panel_width} {
  float* const panels = panels_.Reserve(config.heads * shape_.size());
  const Rows<const float> by_bucket{vectors.data(), config.hidden};
  for (int head = 0; head < config.heads; ++head) {
    shape_.PackTransposed(From(by_bucket, 0, head * shape_.depth), panels + head * shape_.size());
  }
}

void Encoder::Run(const schedule::Batch& batch, const float* embeddings, float* output, int threads,
                  const PositionTables& tables) const {
  thread_local Pass::Workspace workspace;
  const Pass pass(*this, batch, tables, threads, workspace);
  const int last = static_cast<int>(layers.size()) - 1;
#pragma omp parallel num_threads(threads)
  {
    pass.Begin({embeddings, config.hidden});
    for (int index = 0; index < last; ++index) pass.RunLayer(index);
    if (config.reads_mean()) {
      pass.RunLayer(last);
      pass.CopyEveryToken({output, config.hidden});
    } else {
      pass.RunLayerForFirstTokens(last, {output, config.hidden});
    }
  }
}

}  // namespace pith::model::cpu
