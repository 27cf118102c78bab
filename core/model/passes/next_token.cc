#include "core/model/passes/next_token.h"

#include <vector>

#include <ATen/ops/linear.h>
#include <ATen/ops/segment_reduce.h>

#include "core/model/passes/recompute.h"

namespace pith::model {
namespace {

// The whole vocabulary's scores exist for only this many tokens at a time.
constexpr int kTokensAtOnce = 128;

// Each target's log-probability if it is read from `x`, the tokens from `first` on, and otherwise
// 0.
at::Tensor ScoreInBlock(const at::Tensor& output_layer, const at::Tensor& x, std::int64_t first,
                        const at::Tensor& reads, const at::Tensor& ids) {
  const at::Tensor places = reads.sub(first);
  const at::Tensor within = places.clamp(0, x.size(0) - 1);
  return at::linear(x, output_layer)
      .log_softmax(1)
      .view(-1)
      .index_select(0, ids.add(within, /*alpha=*/output_layer.size(0)))
      .masked_fill(places.ne(within), 0);
}

}  // namespace

at::Tensor ScoreTargets(const at::Tensor& output_layer, const at::Tensor& x,
                        const DeviceBatch& lists) {
  const std::int64_t rows = lists.row_starts.numel() - 1;
  if (x.size(0) == 0) return x.new_zeros({rows, 1});
  const bool recomputes = x.requires_grad() && x.size(0) > kTokensAtOnce;
  at::Tensor terms;
  std::int64_t first = 0;
  for (const at::Tensor& block : x.split(kTokensAtOnce)) {
    const auto score = [output_layer, first, reads = lists.target_reads,
                        ids = lists.target_ids](const std::vector<at::Tensor>& inputs) {
      return ScoreInBlock(output_layer, inputs.front(), first, reads, ids);
    };
    const at::Tensor own = recomputes ? Recomputed(score, {block}) : score({block});
    terms = first == 0 ? own : terms.add(own);
    first += kTokensAtOnce;
  }
  return at::segment_reduce(terms, "sum", {}, {}, lists.target_starts, /*axis=*/0, /*unsafe=*/true,
                            /*initial=*/0)
      .view({rows, -1});
}

}  // namespace pith::model
