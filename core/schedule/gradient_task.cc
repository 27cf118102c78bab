#include "core/schedule/gradient_task.h"

#include <algorithm>
#include <utility>

#include "core/base/error.h"

namespace pith::schedule {
namespace {

using explain::Variable;

class GradientTask final : public Task {
 public:
  GradientTask(std::shared_ptr<const GradientBackend> backend,
               std::shared_ptr<const MaskedSequences> input, explain::GradientRound round,
               std::optional<GradientBatch::Objective> objective,
               explain::Evaluator::GradientsDone done)
      : backend_(std::move(backend)),
        input_(std::move(input)),
        past_(input_->prefix ? input_->sequences.front().FixedPrefix() : 0),
        round_(std::move(round)),
        objective_(objective),
        done_(std::move(done)),
        logits_(round_.probes.size() * input_->rows_per_mask),
        by_unit_(logits_.size()) {
    shape_ = {.kind = Kind::kGradient,
              .model = backend_.get(),
              .whole_cost = 2 * input_->sequences.front().row_size(),
              .max_batch_cost = 4096,  // Backward needs every layer's activations.
              .deadline = round_.deadline,
              .required = round_.required * input_->rows_per_mask};
    for (int row = 0; row < std::ssize(logits_); ++row) {
      const Sequence& sequence = input_->SequenceOf(row);
      const auto left_out = std::ranges::count_if(
          sequence.tokens,
          [&](const Sequence::Token& token) { return !Runs(token, ProbeOf(row)); });
      shape_.costs.push_back(2 * (sequence.row_size() - past_ - static_cast<int>(left_out)));
    }
  }

  absl::Status Run(std::span<const Rows> batch) override {
    std::vector<Rows> by_length;  // One row each.
    for (const Rows& rows : batch) {
      for (int i = 0; i < rows.count; ++i) by_length.push_back({rows.task, rows.first + i, 1});
    }
    std::ranges::stable_sort(by_length, {},
                             [](const Rows& row) { return row.task->shape().costs[row.first]; });
    GradientBatch input;
    for (const Rows& row : by_length) Of(row).Append(row.first, input);
    PITH_ASSIGN_OR_RETURN(const TokenGradients output, backend_->Differentiate(input));
    for (int row = 0; row < std::ssize(by_length); ++row) {
      Of(by_length[row]).Store(by_length[row].first, input, output, row);
    }
    return absl::OkStatus();
  }

  void Complete(const absl::Status& status, int rows) override {
    if (!status.ok()) return std::move(done_)(status);
    explain::Gradients gradients;
    for (int row = 0; row < rows - rows % input_->rows_per_mask; ++row) {
      if (!AllFinite(logits_[row]) || !AllFinite(by_unit_[row])) {
        return std::move(done_)(OutputNotFinite());
      }
      gradients.logits.labels = static_cast<int>(logits_[row].size());
      std::ranges::copy(logits_[row], std::back_inserter(gradients.logits.values));
      gradients.by_unit.push_back(std::move(by_unit_[row]));
    }
    std::move(done_)(std::move(gradients));
  }

 private:
  static GradientTask& Of(const Rows& rows) { return static_cast<GradientTask&>(*rows.task); }

  const explain::Probe& ProbeOf(int row) const {
    return round_.probes[row / input_->rows_per_mask];
  }

  // A removed token is computed only if the gradient is in the mask, where it has one.
  bool Runs(const Sequence::Token& token, const explain::Probe& probe) const {
    return round_.variable != Variable::kAttention || token.KeptBy(probe.mask);
  }

  void Append(int index, GradientBatch& batch) const {
    const Sequence& sequence = input_->SequenceOf(index);
    const explain::Probe& probe = ProbeOf(index);
    const Variable variable = round_.variable;
    const bool on_path = variable != Variable::kMask && variable != Variable::kAttention;
    const std::int32_t origin =
        variable == Variable::kPathFromMaskToken ? sequence.mask_id : Batch::kZeroVector;
    Batch& rows = batch.rows;
    for (int position = past_; position < sequence.size(); ++position) {
      const Sequence::Token& token = sequence.tokens[position];
      if (!Runs(token, probe)) continue;
      const bool fixed = token.unit == Sequence::kAlwaysKept;
      rows.ids.push_back(token.id);
      rows.type_ids.push_back(token.type_id);
      rows.positions.push_back(position);
      batch.keep.push_back(fixed || on_path ? 1 : probe.mask[token.unit] ? probe.fade : 0);
      batch.along.push_back(fixed || !on_path ? 1 : probe.along);
      batch.units.push_back(token.unit);
    }
    GradientBatch::Objective objective{round_.head, probe.target.value_or(round_.target)};
    if (sequence.causal) {
      const int last = static_cast<int>(rows.ids.size()) - 1 - rows.row_starts.back();
      rows.head_offsets.push_back(last);
      rows.pasts.push_back({input_->prefix.get(), past_});
      if (sequence.continuations) {
        sequence.continuations->AddTo(rows, rows.rows(), last, sequence.size() - 1);
        objective.labels = sequence.continuations->labels();
      }
    }
    const std::size_t end = rows.ids.size();
    batch.keep.resize(end, 1);
    batch.along.resize(end, 1);
    batch.origin_ids.resize(end, origin);
    batch.units.resize(end, Sequence::kAlwaysKept);
    while (rows.tokens.size() < end) rows.tokens.push_back(static_cast<int>(rows.tokens.size()));
    rows.row_starts.push_back(static_cast<int>(end));
    batch.objectives.push_back(objective_.value_or(objective));
  }

  // A unit's tokens share its variable, so their gradients add up.
  void Store(int index, const GradientBatch& input, const TokenGradients& output, int row) {
    const std::span<const float> logits = output.logits.row(row);
    logits_[index].assign(logits.begin(), logits.end());
    if (const int labels = input.objectives[row].labels; labels > 0) logits_[index].resize(labels);
    const std::vector<float>& by_token = round_.variable == Variable::kMask ? output.keep
                                         : round_.variable == Variable::kAttention
                                             ? output.attention
                                             : output.along;
    std::vector<float>& by_unit = by_unit_[index];
    by_unit.assign(input_->SequenceOf(index).units(), 0);
    for (int token = input.rows.row_starts[row]; token < input.rows.row_starts[row + 1]; ++token) {
      const int unit = input.units[token];
      if (unit != Sequence::kAlwaysKept) by_unit[unit] += by_token[token];
    }
  }

  std::shared_ptr<const GradientBackend> backend_;
  std::shared_ptr<const MaskedSequences> input_;
  int past_;  // No gradient flows to the tokens before the first unit.
  explain::GradientRound round_;
  std::optional<GradientBatch::Objective> objective_;
  explain::Evaluator::GradientsDone done_;
  std::vector<std::vector<float>> logits_;
  std::vector<std::vector<float>> by_unit_;
};

}  // namespace

std::unique_ptr<Task> MakeGradientTask(std::shared_ptr<const GradientBackend> backend,
                                       std::shared_ptr<const MaskedSequences> input,
                                       explain::GradientRound round,
                                       std::optional<GradientBatch::Objective> objective,
                                       explain::Evaluator::GradientsDone done) {
  return std::make_unique<GradientTask>(std::move(backend), std::move(input), std::move(round),
                                        objective, std::move(done));
}

}  // namespace pith::schedule
