#include "core/model/passes/masked_ops.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/where.h>

#include "core/model/passes/recompute.h"
#include "core/model/passes/torch_ops.h"

namespace pith::model {
namespace {

// Longer rows take their queries in blocks, whose scores are made again on the way back. So memory
// grows with a row's length and not with its square.
constexpr int kLongestWhole = 512;
constexpr int kMaskedQueryBlock = 128;

// A run of equally long rows, which follow the same tokens of any prefix.
struct MaskedRun {
  // Each [rows, keys]: the prefix's tokens, and then the row's own.
  at::Tensor keep;
  at::Tensor gain;  // `keep` times MaskedTokens::attention.
  at::Tensor units;
  at::Tensor tokens;  // [rows, length]: places in the batch.
  PairTerms pairs;    // Unless the rows are too long.
  at::Tensor prefix;  // That part of KeysAndValues(), or undefined.

  std::int64_t past() const { return keep.size(1) - tokens.size(1); }
  bool is_long() const { return keep.size(1) > kLongestWhole; }
};

// For `count` queries of each row, from `first` on.
PairTerms PairsOf(const BatchPositions& positions, const MaskedRun& run, std::int64_t first,
                  std::int64_t count) {
  PairTerms pairs = positions.Pairs(run.tokens.narrow(1, first, count), run.tokens, {});
  if (run.past() > 0) pairs.mask = at::constant_pad_nd(pairs.mask, {run.past(), 0});
  return pairs;
}

// Attention in which a token sees only those of its own unit.
at::Tensor WithinUnits(const at::Tensor& scores, const at::Tensor& values,
                       const at::Tensor& query_units, const at::Tensor& key_units) {
  const at::Tensor apart = query_units.unsqueeze(2).ne(key_units.unsqueeze(1)).unsqueeze(1);
  return scores.masked_fill(apart, -std::numeric_limits<double>::infinity())
      .softmax(3)
      .matmul(values);
}

// `parts` are the queries from `first` on, the keys and the values, each [rows, heads, length,
// width]. The result has the shape of the queries.
at::Tensor Attend(const Config& config, const BatchPositions& positions, int layer,
                  const DistanceVectors& distances, const MaskedRun& run,
                  const std::vector<at::Tensor>& parts, std::int64_t first) {
  const std::int64_t rows = run.keep.size(0);
  const int width = config.head_width();
  at::Tensor scores = parts[0]
                          .div(std::sqrt(width * config.score_terms) / config.rotary.score_gain)
                          .matmul(parts[1].transpose(2, 3));
  if (const at::Tensor bias = positions.ScoreBias(layer, run.pairs, distances, parts[0], parts[1]);
      bias.defined()) {
    scores.add_(bias);
  }
  const at::Tensor key_keep = run.keep.view({rows, 1, -1, 1});
  // Shift by the highest kept score: a removed key may score far higher, and push every kept
  // weight to zero. Its own exponent is capped so that zero times it is still zero.
  constexpr double kMaxExponent = 60;
  const at::Tensor highest =
      scores.detach()
          .masked_fill(key_keep.transpose(2, 3).eq(0), -std::numeric_limits<double>::infinity())
          .amax(3, true);
  // A removed token may have no kept one in its window, or before it. As its unit's `keep` rose
  // from 0 it would attend within the unit, so that is what the gradient in `keep` must see.
  // Whatever else depends on it is multiplied by that 0, so nothing need flow back through it.
  at::Tensor alone;
  at::Tensor if_alone;
  if (positions.HasWindow(layer) || (config.causal && run.past() == 0)) {
    alone = highest.isneginf();
    highest.masked_fill_(alone, 0);
    if_alone = WithinUnits(scores.detach(), parts[2].detach(),
                           run.units.narrow(1, first, scores.size(2)), run.units);
  }
  // `keep` scales the values, not the shares, which are the largest tensors that backward needs.
  const at::Tensor shares = scores.sub_(highest).clamp_max(kMaxExponent).exp_();
  const at::Tensor sums = shares.matmul(parts[2].mul(run.gain.view_as(key_keep)));
  const at::Tensor totals = shares.matmul(key_keep);
  return alone.defined() ? at::where(alone, if_alone, sums.div(totals.masked_fill(alone, 1)))
                         : sums.div(totals);
}

at::Tensor AttendInBlocks(const Config& config, const BatchPositions& positions, int layer,
                          const DistanceVectors& distances, const MaskedRun& run,
                          const std::vector<at::Tensor>& parts) {
  std::vector<at::Tensor> blocks = parts[0].split(kMaskedQueryBlock, 2);
  std::int64_t first = 0;
  for (at::Tensor& block : blocks) {
    const auto attend = [&config, &positions, layer, distances, units = run.units,
                         tokens = run.tokens, first](const std::vector<at::Tensor>& inputs) {
      MaskedRun own{inputs[3], inputs[4], units, tokens};
      own.pairs = PairsOf(positions, own, first, inputs[0].size(2));
      return Attend(config, positions, layer, distances, own, inputs, first);
    };
    block = Recomputed(attend, {block, parts[1], parts[2], run.keep, run.gain});
    first += kMaskedQueryBlock;
  }
  return at::cat(blocks, 2);
}

// From [rows * length, 3 * heads * width] to [rows * length, heads * width]. `past` has the keys
// and values of the run's prefix in the same form.
at::Tensor MaskedAttention(const Config& config, const BatchPositions& positions, int layer,
                           const DistanceVectors& distances, const MaskedRun& run,
                           const at::Tensor& qkv, const at::Tensor& past) {
  const std::int64_t rows = run.keep.size(0);
  std::vector<at::Tensor> parts =
      qkv.view({rows, -1, 3, config.heads, config.head_width()}).permute({2, 0, 3, 1, 4}).unbind();
  for (int part = 1; past.defined() && part <= 2; ++part) {
    const at::Tensor shared =
        past.unflatten(1, {2, config.heads, -1}).select(1, part - 1).transpose(0, 1);
    parts[part] =
        at::cat({shared.to(qkv.scalar_type()).expand({rows, -1, -1, -1}), parts[part]}, 2);
  }
  const at::Tensor attended = run.is_long()
                                  ? AttendInBlocks(config, positions, layer, distances, run, parts)
                                  : Attend(config, positions, layer, distances, run, parts, 0);
  return attended.transpose(1, 2).reshape({-1, config.query_width()});
}

bool CanShareRun(const schedule::Batch& batch, int row, int other) {
  return batch.length(row) == batch.length(other) &&
         batch.past(row).prefix == batch.past(other).prefix &&
         batch.past(row).tokens == batch.past(other).tokens;
}

class MaskedOps final : public TorchOps {
 public:
  MaskedOps(const Config& config, const Weights& weights, const schedule::Batch& batch,
            const DeviceBatch& lists, const MaskedTokens& tokens, int farthest)
      : TorchOps(config, weights, lists, {config, farthest, tokens.words.device()}, farthest),
        table_(positions_.Reachable(DistanceTable(config, weights))) {
    embeddings_ = Embed(config, weights, tokens.words.clone(), lists);
    keep_ = tokens.keep;
    gain_ = tokens.attention.defined() ? keep_.mul(tokens.attention) : keep_;
    for (int first = 0, end = 0; first < batch.rows(); first = end) {
      while (end < batch.rows() && CanShareRun(batch, first, end)) ++end;
      const schedule::Batch::Past past = batch.past(first);
      const auto part = [&](const at::Tensor& list) {
        return list.slice(0, batch.row_starts[first], batch.row_starts[end])
            .view({end - first, -1});
      };
      const auto of_keys = [&](const at::Tensor& list, int in_prefix) {
        return past.tokens > 0 ? at::constant_pad_nd(part(list), {past.tokens, 0}, in_prefix)
                               : part(list);
      };
      MaskedRun& run = runs_.emplace_back(MaskedRun{of_keys(keep_, 1), of_keys(gain_, 1),
                                                    of_keys(tokens.units, -1), part(lists.tokens)});
      if (!run.is_long()) run.pairs = PairsOf(positions_, run, 0, batch.length(first));
      if (past.tokens > 0) run.prefix = KeysAndValues(*past.prefix).narrow(1, 0, past.tokens);
      run_tokens_.push_back(batch.row_starts[end] - batch.row_starts[first]);
    }
  }

  at::Tensor Attention(int index, const at::Tensor& x) const override {
    const DistanceVectors distances = ProjectDistances(config_, layer(index), table_);
    std::vector<at::Tensor> parts = Project(index, x).split_with_sizes(run_tokens_);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const MaskedRun& run = runs_[i];
      parts[i] =
          MaskedAttention(config_, positions_, index, distances, run, parts[i],
                          run.prefix.defined() ? ForEveryHead(run.prefix[index]) : run.prefix);
    }
    at::Tensor attended = at::cat(parts);
    return config_.needs_head_tokens_only(index) ? HeadTokens(attended) : attended;
  }

 private:
  const at::Tensor table_;  // Of the distances that the batch reaches.
  std::vector<MaskedRun> runs_;
  std::vector<std::int64_t> run_tokens_;
};

}  // namespace

std::unique_ptr<TorchOps> MakeMaskedOps(const Config& config, const Weights& weights,
                                        const schedule::Batch& batch, const DeviceBatch& lists,
                                        const MaskedTokens& tokens) {
  return std::make_unique<MaskedOps>(config, weights, batch, lists, tokens,
                                     std::ranges::max(batch.positions));
}

}  // namespace pith::model
