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
        values_(context.config().key_width()) {
    std::fill_n(scratch_.keep, head.past, 1.0F);
    std::copy_n(&context.batch.keep[head.first_token], head.length - head.past,
                scratch_.keep + head.past);
    std::fill(scratch_.keep + head.length, scratch_.keep + padded_length_, 0.0F);
  }

  void Attend(Rows<float> attended) const {
    if (head_.first_of_group) {
      Panels{.depth = head_.length, .columns = width_, .width = kernels_.panel_width}.Pack(
          scores_.Recorded(values_), scratch_.key_rows);
    }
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
    if (head_.first_of_group) {
      scores_.PackColumns(scores_.Recorded(values_), scratch_.value_columns);
      ZeroRows(scratch_.d_values, head_.length, RoundUp(width_, kernels_.panel_width));
    }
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
    const Rows<float> d_values = scores_.RecordedOwn(values_);
    for (int token = 0, key = head_.past; key < head_.length; ++token, ++key) {
      if (head_.last_of_group) {
        std::copy_n(From(scratch_.d_values, key).data, width_, From(d_values, token).data);
      }
      d_keep[token] += scratch_.d_keep[key];
      d_attention[token] += scratch_.d_attention[key];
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

  // A removed token may have no kept one in its window, or before it. As its unit's `keep` rose
  // from 0 it would attend within the unit, so that is what the gradient in `keep` must see.
  void WeighWithinUnit(const ScoreBlock& block, int query) const {
    const MaskedSoftmax row = SoftmaxOf(block, query);
    const std::int32_t* const units = &context_.batch.units[head_.first_token];
    const std::int32_t own = context_.batch.units[head_.first_query + block.first_query + query];
    for (int key = 0, token = block.first_key - head_.past; key < block.keys; ++key, ++token) {
      row.weights[key] = token >= 0 && units[token] == own
                             ? row.shares[key]
                             : -std::numeric_limits<float>::infinity();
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
  const int values_;  // How far they lie from their keys.
};

template <typename Visit>
void ForEachHead(const GradientContext& context, int layer, Visit visit) {
  const schedule::Batch& batch = context.batch.rows;
  const int key_heads = context.config().key_heads();
  const int group = context.config().key_group;
  const bool one_query = context.config().needs_head_tokens_only(layer);
  const int parts = batch.rows() * key_heads;
#pragma omp for schedule(dynamic)
  for (int part = 0; part < parts; ++part) {
    const int row = part / key_heads;
    const int first = batch.row_starts[row];
    const int past = batch.past(row).tokens;
    for (int member = 0; member < group; ++member) {
      const RowHead head{.layer = layer,
                         .row = row,
                         .index = part % key_heads * group + member,
                         .first_token = first,
                         .past = past,
                         .length = past + batch.length(row),
                         .first_query = one_query ? batch.head_token(row) : first,
                         .queries = one_query ? 1 : batch.length(row),
                         .first_output = one_query ? row : first,
                         .first_of_group = member == 0,
                         .last_of_group = member == group - 1};
      visit(MaskedHead(context, head));
    }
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
