#include "core/schedule/gradient_task.h"

#include <algorithm>
#include <utility>

#include "core/base/error.h"

namespace pith::schedule {
namespace {

using explain::Variable;

class GradientTask final : public Task {
 public:
  GradientTask(std::shared_ptr<const GradientBackend> backend, Sequence sequence,
               explain::GradientRound round, explain::Evaluator::GradientsDone done)
      : backend_(std::move(backend)),
        sequence_(std::move(sequence)),
        round_(std::move(round)),
        done_(std::move(done)),
        logits_(round_.probes.size()),
        by_unit_(round_.probes.size()) {
    shape_ = {.kind = Kind::kGradient,
              .model = backend_.get(),
              .whole_cost = 2 * sequence_.size(),
              .max_batch_cost = 4096,  // Backward needs every layer's activations.
              .deadline = round_.deadline,
              .required = round_.required};
    for (const explain::Probe& probe : round_.probes) {
      const auto runs = [&](const Sequence::Token& token) { return Runs(token, probe); };
      shape_.costs.push_back(2 * static_cast<int>(std::ranges::count_if(sequence_.tokens, runs)));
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
    for (int row = 0; row < rows; ++row) {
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

  // A removed token is computed only if the gradient is in the mask, where it has one.
  bool Runs(const Sequence::Token& token, const explain::Probe& probe) const {
    return round_.variable != Variable::kAttention || token.KeptBy(probe.mask);
  }

  void Append(int index, GradientBatch& batch) const {
    const explain::Probe& probe = round_.probes[index];
    const Variable variable = round_.variable;
    const bool on_path = variable != Variable::kMask && variable != Variable::kAttention;
    const std::int32_t origin =
        variable == Variable::kPathFromMaskToken ? sequence_.mask_id : Batch::kZeroVector;
    Batch& rows = batch.rows;
    for (int position = 0; position < sequence_.size(); ++position) {
      const Sequence::Token& token = sequence_.tokens[position];
      if (!Runs(token, probe)) continue;
      const bool fixed = token.unit == Sequence::kAlwaysKept;
      rows.tokens.push_back(static_cast<int>(rows.ids.size()));
      rows.ids.push_back(token.id);
      rows.type_ids.push_back(token.type_id);
      rows.positions.push_back(position);
      batch.keep.push_back(fixed || on_path ? 1 : probe.mask[token.unit] ? probe.fade : 0);
      batch.along.push_back(fixed || !on_path ? 1 : probe.along);
      batch.origin_ids.push_back(origin);
      batch.units.push_back(token.unit);
    }
    rows.row_starts.push_back(static_cast<int>(rows.tokens.size()));
    batch.objectives.push_back({round_.head, probe.target.value_or(round_.target)});
  }

  // A unit's tokens share its variable, so their gradients add up.
  void Store(int index, const GradientBatch& input, const TokenGradients& output, int row) {
    const std::span<const float> logits = output.logits.row(row);
    logits_[index].assign(logits.begin(), logits.end());
    const std::vector<float>& by_token = round_.variable == Variable::kMask ? output.keep
                                         : round_.variable == Variable::kAttention
                                             ? output.attention
                                             : output.along;
    std::vector<float>& by_unit = by_unit_[index];
    by_unit.assign(sequence_.units(), 0);
    for (int token = input.rows.row_starts[row]; token < input.rows.row_starts[row + 1]; ++token) {
      const int unit = input.units[token];
      if (unit != Sequence::kAlwaysKept) by_unit[unit] += by_token[token];
    }
  }

  std::shared_ptr<const GradientBackend> backend_;
  Sequence sequence_;
  explain::GradientRound round_;
  explain::Evaluator::GradientsDone done_;
  std::vector<std::vector<float>> logits_;
  std::vector<std::vector<float>> by_unit_;
};

}  // namespace

std::unique_ptr<Task> MakeGradientTask(std::shared_ptr<const GradientBackend> backend,
                                       Sequence sequence, explain::GradientRound round,
                                       explain::Evaluator::GradientsDone done) {
  return std::make_unique<GradientTask>(std::move(backend), std::move(sequence), std::move(round),
                                        std::move(done));
}

}  // namespace pith::schedule
