#include "core/model/cpu/backward/attention.h"

#include <omp.h>

#include <algorithm>
#include <limits>

#include "core/model/cpu/backward/scores.h"

namespace pith::model::cpu {
namespace {

// One head of one row, on the calling thread.
class MaskedHead {
 public:
  MaskedHead(const GradientContext& context, const RowHead& head)
      : context_(context),
        kernels_(*context.encoder.kernels),
        head_(head),
        scratch_(context.workspace.scratch[omp_get_thread_num()]),
        scores_(context, head, scratch_),
        width_(context.config().head_width()),
        padded_length_(RoundUp(head.length, kernels_.panel_width)),
        scale_(static_cast<float>(context.config().score_scale())),
        values_(From(context.workspace.RecordOf(head.layer).key_and_value, head.first_token,
                     context.config().hidden + head.index * width_)) {
    std::copy_n(&context.batch.keep[head.first_token], head.length, scratch_.keep);
    std::fill(scratch_.keep + head.length, scratch_.keep + padded_length_, 0.0F);
  }

  void Attend(Rows<float> attended) const {
    Panels{.depth = head_.length, .columns = width_, .width = kernels_.panel_width}.Pack(
        Const(values_), scratch_.key_rows);
    for (int first = 0; first < head_.queries; first += HeadScratch::kBlockQueries) {
      const ScoreBlock block = scores_.BlockFrom(first);
      scores_.Score(block);
      for (int query = 0; query < block.queries; ++query) {
        if (!context_.kernels.softmax(SoftmaxOf(block, query))) WeighWithinUnit(block, query);
      }
      scores_.SumOverKeys(block, scratch_.weights, RowsOf(block, attended));
    }
  }

  void Reverse(Rows<float> d_attended) const {
    scores_.PackColumns(values_, scratch_.value_columns);
    ZeroRows(scratch_.d_values, head_.length, RoundUp(width_, kernels_.panel_width));
    std::fill_n(scratch_.d_keep, padded_length_, 0.0F);
    std::fill_n(scratch_.d_attention, padded_length_, 0.0F);

    scores_.StartReverse();
    for (int first = 0; first < head_.queries; first += HeadScratch::kBlockQueries) {
      const ScoreBlock block = scores_.BlockFrom(first);
      ReverseBlock(block, RowsOf(block, d_attended));
    }
    scores_.FinishReverse();

    const GradientWorkspace& workspace = context_.workspace;
    float* const d_keep = From(workspace.d_keep, head_.index, head_.first_token).data;
    float* const d_attention = From(workspace.d_attention, head_.index, head_.first_token).data;
    for (int key = 0; key < head_.length; ++key) {
      std::copy_n(From(scratch_.d_values, key).data, width_, From(values_, key).data);
      d_keep[key] += scratch_.d_keep[key];
      d_attention[key] += scratch_.d_attention[key];
    }
  }

 private:
  // This head's part of a tensor with a row for each of the layer's outputs.
  Rows<float> RowsOf(const ScoreBlock& block, Rows<float> outputs) const {
    return From(outputs, head_.first_output + block.first_query, head_.index * width_);
  }

  MaskedSoftmax SoftmaxOf(const ScoreBlock& block, int query) const {
    return {.length = block.keys,
            .scale = scale_,
            .keep = scratch_.keep + block.first_key,
            .shares = From(scratch_.shares, query).data,
            .weights = From(scratch_.weights, query).data};
  }

  // A removed token may have no kept one in its window. As its unit's `keep` rose from 0 it would
  // attend within the unit, so that is what the gradient in `keep` must see.
  void WeighWithinUnit(const ScoreBlock& block, int query) const {
    const MaskedSoftmax row = SoftmaxOf(block, query);
    const std::int32_t* const units = &context_.batch.units[head_.first_token + block.first_key];
    const std::int32_t own = context_.batch.units[head_.first_query + block.first_query + query];
    for (int key = 0; key < block.keys; ++key) {
      row.weights[key] =
          units[key] == own ? row.shares[key] : -std::numeric_limits<float>::infinity();
    }
    kernels_.softmax(row.weights, block.keys, scale_);
  }

  void ReverseBlock(const ScoreBlock& block, Rows<float> d_attended) const {
    scores_.Score(block);
    kernels_.multiply({.rows = block.queries,
                       .depth = width_,
                       .columns = RoundUp(block.keys, kernels_.panel_width),
                       .in = Const(d_attended),
                       .weights = scratch_.value_columns + std::ptrdiff_t{block.first_key} * width_,
                       .out = scratch_.d_scores});
    for (int query = 0; query < block.queries; ++query) {
      const MaskedSoftmax row = SoftmaxOf(block, query);
      float* const d_row = From(scratch_.d_scores, query).data;
      if (context_.kernels.softmax(row)) {
        context_.kernels.reverse_softmax(row, d_row, scratch_.d_keep + block.first_key,
                                         scratch_.d_attention + block.first_key);
      } else {
        // Whatever depends on attention within a removed unit is multiplied by its 0.
        std::fill_n(row.weights, block.keys, 0.0F);
        std::fill_n(d_row, block.keys, 0.0F);
      }
    }
    scores_.AddSumOverQueries(block, scratch_.weights, d_attended, scratch_.d_values);
    scores_.Reverse(block);
  }

  const GradientContext& context_;
  const Kernels& kernels_;
  const RowHead& head_;
  const HeadScratch& scratch_;
  const HeadScores scores_;
  const int width_;
  const int padded_length_;
  const float scale_;
  const Rows<float> values_;
};

template <typename Visit>
void ForEachHead(const GradientContext& context, int layer, Visit visit) {
  const schedule::Batch& batch = context.batch.rows;
  const int heads = context.config().heads;
  const bool one_query = context.config().needs_head_tokens_only(layer);
  const int parts = batch.rows() * heads;
#pragma omp for schedule(dynamic)
  for (int part = 0; part < parts; ++part) {
    const int row = part / heads;
    const int first = batch.row_starts[row];
    const RowHead head{.layer = layer,
                       .index = part % heads,
                       .first_token = first,
                       .length = batch.length(row),
                       .first_query = one_query ? batch.head_token(row) : first,
                       .queries = one_query ? 1 : batch.length(row),
                       .first_output = one_query ? row : first};
    visit(MaskedHead(context, head));
  }
}

}  // namespace

void AttendMasked(const GradientContext& context, int layer, Rows<float> attended) {
  ForEachHead(context, layer, [&](const MaskedHead& head) { head.Attend(attended); });
}

void ReverseAttendMasked(const GradientContext& context, int layer, Rows<float> d_attended) {
  ForEachHead(context, layer, [&](const MaskedHead& head) { head.Reverse(d_attended); });
}

}  // namespace pith::model::cpu
