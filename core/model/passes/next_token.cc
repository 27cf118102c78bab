#include "core/model/passes/next_token.h"

#include <vector>

#include <ATen/ops/cat.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/segment_reduce.h>

#include "core/model/passes/recompute.h"

namespace pith::model {
namespace {

// The whole vocabulary's scores exist for only this many tokens at a time.
constexpr int kTokensAtOnce = 128;

// The log of each token's sum over the vocabulary, which makes a score a log-probability.
at::Tensor LogTotals(const at::Tensor& output_layer, const at::Tensor& x) {
  const auto log_total = [output_layer](const std::vector<at::Tensor>& inputs) {
    return at::linear(inputs.front(), output_layer).logsumexp(1);
  };
  if (x.size(0) <= kTokensAtOnce) return log_total({x});
  std::vector<at::Tensor> blocks = x.split(kTokensAtOnce);
  for (at::Tensor& block : blocks) {
    block = x.requires_grad() ? Recomputed(log_total, {block}) : log_total({block});
  }
  return at::cat(blocks);
}

}  // namespace

at::Tensor ScoreTargets(const at::Tensor& output_layer, const at::Tensor& x,
                        const DeviceBatch& lists) {
  const std::int64_t rows = lists.row_starts.numel() - 1;
  if (x.size(0) == 0) return x.new_zeros({rows, 1});
  const at::Tensor scores = x.index_select(0, lists.target_reads)
                                .mul(output_layer.index_select(0, lists.target_ids))
                                .sum(1);
  // The two are summed in different orders, so a near certainty could round to above 0.
  const at::Tensor terms =
      scores.sub(LogTotals(output_layer, x).index_select(0, lists.target_reads)).clamp_max(0);
  return at::segment_reduce(terms, "sum", {}, {}, lists.target_starts, /*axis=*/0, /*unsafe=*/true,
                            /*initial=*/0)
      .view({rows, -1});
}

}  // namespace pith::model
