#include "core/model/masked_forward.h"

#include <cmath>
#include <limits>
#include <vector>

#include <ATen/ops/cat.h>
#include <ATen/ops/tensor.h>

#include "core/model/layers.h"

namespace pith::model {
namespace {

// For rows of equal length: from [rows, length, 3 * hidden] to [rows * length, hidden].
at::Tensor MaskedAttention(const Config& config, const at::Tensor& qkv, const at::Tensor& keep) {
  const int width = config.hidden / config.heads;
  // Query, key and value, each [rows, heads, length, width].
  const std::vector<at::Tensor> parts =
      qkv.unflatten(2, {3, config.heads, width}).permute({2, 0, 3, 1, 4}).unbind();
  at::Tensor scores = parts[0].div(std::sqrt(width)).matmul(parts[1].transpose(2, 3));
  const at::Tensor key_keep = keep.view({qkv.size(0), 1, -1, 1});
  // Shift by the highest kept score: a removed key may score far higher, and push every kept
  // weight to zero. Its own exponent is capped so that zero times it is still zero.
  constexpr double kMaxExponent = 60;
  const at::Tensor highest =
      scores.detach()
          .masked_fill(key_keep.transpose(2, 3).eq(0), -std::numeric_limits<double>::infinity())
          .amax(3, true);
  // `keep` scales the values, not the shares, which are the largest tensors that backward needs.
  const at::Tensor shares = scores.sub_(highest).clamp_max(kMaxExponent).exp_();
  return shares.matmul(parts[2].mul(key_keep))
      .div(shares.matmul(key_keep))
      .transpose(1, 2)
      .reshape({-1, config.hidden});
}

}  // namespace

at::Tensor MaskedForward(const Config& config, const Weights& weights, const schedule::Batch& batch,
                         const MaskedTokens& tokens) {
  std::vector<std::int64_t> run_rows;  // Of each run of equally long rows.
  std::vector<std::int64_t> run_tokens;
  for (int first = 0, end = 0; first < batch.rows(); first = end) {
    while (end < batch.rows() && batch.length(end) == batch.length(first)) ++end;
    run_rows.push_back(end - first);
    run_tokens.push_back(batch.row_starts[end] - batch.row_starts[first]);
  }
  const std::vector<at::Tensor> keep = tokens.keep.split_with_sizes(run_tokens);

  at::Tensor x =
      EmbedWords(config, weights, tokens.words.clone(), tokens.type_ids, tokens.positions);
  for (const LayerWeights& layer : weights.layers) {
    std::vector<at::Tensor> runs = Linear(x, layer.qkv).split_with_sizes(run_tokens);
    for (std::size_t i = 0; i < runs.size(); ++i) {
      runs[i] = MaskedAttention(config, runs[i].unflatten(0, {run_rows[i], -1}), keep[i]);
    }
    at::Tensor attended = at::cat(runs);
    if (&layer == &weights.layers.back()) {  // The head reads first tokens alone.
      const at::Tensor first =
          at::tensor(batch.row_starts).slice(0, 0, batch.rows()).to(x.device());
      x = x.index_select(0, first);
      attended = attended.index_select(0, first);
    }
    x = FinishLayer(config, layer, x, attended);
  }
  return Classify(config, weights, x);
}

}  // namespace pith::model
