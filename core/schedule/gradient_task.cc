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
    const int cost = 2 * sequence_.size();
    shape_ = {.kind = Kind::kGradient,
              .model = backend_.get(),
              .costs = std::vector(round_.probes.size(), cost),
              .whole_cost = cost,
              .max_batch_cost = 4096,  // Backward needs every layer's activations.
              .deadline = round_.deadline,
              .required = round_.required};
  }

  absl::Status Run(std::span<const Rows> batch) override {
    std::vector<Rows> by_length(batch.begin(), batch.end());
    std::ranges::sort(by_length, {}, [](const Rows& rows) { return Of(rows).sequence_.size(); });
    GradientBatch input;
    for (const Rows& rows : by_length) {
      for (int i = 0; i < rows.count; ++i) Of(rows).Append(rows.first + i, input);
    }
    PITH_ASSIGN_OR_RETURN(const TokenGradients output, backend_->Differentiate(input));
    int row = 0;
    for (const Rows& rows : by_length) {
      for (int i = 0; i < rows.count; ++i, ++row) {
        Of(rows).Store(rows.first + i, output, row, input.rows.row_starts[row]);
      }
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

  void Append(int index, GradientBatch& batch) const {
    const explain::Probe& probe = round_.probes[index];
    const bool in_mask = round_.variable == Variable::kMask;
    const std::int32_t origin =
        round_.variable == Variable::kPathFromMaskToken ? sequence_.mask_id : Batch::kZeroVector;
    Batch& rows = batch.rows;
    for (int position = 0; position < sequence_.size(); ++position) {
      const Sequence::Token& token = sequence_.tokens[position];
      rows.tokens.push_back(static_cast<int>(rows.ids.size()));
      rows.ids.push_back(token.id);
      rows.type_ids.push_back(token.type_id);
      rows.positions.push_back(position);
      batch.keep.push_back(!in_mask || token.KeptBy(probe.mask) ? 1 : 0);
      batch.along.push_back(in_mask || token.unit == Sequence::kAlwaysKept ? 1 : probe.along);
      batch.origin_ids.push_back(origin);
      batch.units.push_back(token.unit);
    }
    rows.row_starts.push_back(static_cast<int>(rows.tokens.size()));
    batch.objectives.push_back({round_.head, round_.target});
  }

  // A unit's tokens share its variable, so their gradients add up.
  void Store(int index, const TokenGradients& output, int row, int first_token) {
    const std::span<const float> logits = output.logits.row(row);
    logits_[index].assign(logits.begin(), logits.end());
    const std::vector<float>& by_token =
        round_.variable == Variable::kMask ? output.keep : output.along;
    std::vector<float>& by_unit = by_unit_[index];
    by_unit.resize(sequence_.units());
    for (int position = 0; position < sequence_.size(); ++position) {
      const int unit = sequence_.tokens[position].unit;
      if (unit != Sequence::kAlwaysKept) by_unit[unit] += by_token[first_token + position];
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
