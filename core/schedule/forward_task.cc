#include "core/schedule/forward_task.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "core/base/error.h"
#include "core/schedule/batch_builder.h"

namespace pith::schedule {
namespace {

class ForwardTask final : public Task {
 public:
  ForwardTask(std::shared_ptr<const Backend> backend, std::shared_ptr<const MaskedSequences> input,
              Kind kind, explain::Round round, explain::Evaluator::Done done)
      : backend_(std::move(backend)),
        input_(std::move(input)),
        masks_(std::move(round.masks)),
        done_(std::move(done)) {
    const int rows = static_cast<int>(masks_.size()) * input_->rows_per_mask;
    shape_ = {.kind = kind,
              .model = backend_.get(),
              .deadline = round.deadline,
              .required = round.required * input_->rows_per_mask};
    // Each token also attends to the prefix, which is in no row's cost.
    constexpr int kMostPrefixScores = 1 << 24;
    if (input_->prefix) shape_.max_batch_cost = kMostPrefixScores / input_->prefix_tokens();
    shape_.costs.reserve(rows);
    const bool has_units = rows > 0 && masks_.front().size() > 0;
    const Sequence& first = input_->sequences.front();
    if (has_units) shape_.whole_cost = first.row_size();
    for (int row = 0; row < rows; ++row) {
      int cost = input_->SequenceOf(row).row_size();
      if (has_units) {
        const explain::Mask& mask = masks_[row / input_->rows_per_mask];
        cost -= shape_.whole_cost - input_->lengths(mask);
        cost -= first.KeptPrefix(mask, input_->prefix_tokens());
      }
      shape_.costs.push_back(cost);
    }
  }

  absl::Status Run(std::span<const Rows> batch) override {
    std::vector<Slice> slices;
    for (const Rows& rows : batch) Of(rows).AddSlices(rows, slices);
    thread_local BuiltBatch built;  // Fresh memory for each batch would cost page faults.
    built = BuildBatch(slices, std::move(built));
    PITH_ASSIGN_OR_RETURN(const explain::Logits logits, backend_->Forward(built.batch));
    if (!AllFinite(logits.values)) return OutputNotFinite();
    std::span<const int> batch_rows = built.rows;
    for (const Rows& rows : batch) {
      Of(rows).Store(rows.first, logits, batch_rows.first(rows.count));
      batch_rows = batch_rows.subspan(rows.count);
    }
    return absl::OkStatus();
  }

  void Complete(const absl::Status& status, int rows) override {
    if (!status.ok()) return std::move(done_)(status);
    rows -= rows % input_->rows_per_mask;
    logits_.values.resize(static_cast<std::size_t>(rows) * logits_.labels);
    std::move(done_)(std::move(logits_));
  }

 private:
  static ForwardTask& Of(const Rows& rows) { return static_cast<ForwardTask&>(*rows.task); }

  void AddSlices(const Rows& rows, std::vector<Slice>& slices) const {
    const int step = input_->sequences.size() == 1 ? rows.count : 1;
    for (int row = rows.first; row < rows.first + rows.count; row += step) {
      slices.push_back({.sequence = &input_->SequenceOf(row),
                        .masks = std::span(masks_).subspan(row / input_->rows_per_mask, step),
                        .lengths = std::span(shape_.costs).subspan(row, step),
                        .prefix = input_->prefix.get(),
                        .fills = shape_.kind == Kind::kPrefix});
    }
  }

  // Another request in a language model's batch may have more labels.
  void Store(int first, const explain::Logits& logits, std::span<const int> batch_rows) {
    std::call_once(sized_, [&] {
      const Continuations* own = input_->sequences.front().continuations.get();
      logits_.labels = own != nullptr ? own->labels() : logits.labels;
      logits_.values.resize(shape_.costs.size() * logits_.labels);
    });
    auto out = logits_.values.begin() + std::ptrdiff_t{first} * logits_.labels;
    for (const int row : batch_rows)
      out = std::copy_n(logits.row(row).begin(), logits_.labels, out);
  }

  std::shared_ptr<const Backend> backend_;
  std::shared_ptr<const MaskedSequences> input_;
  std::vector<explain::Mask> masks_;
  explain::Evaluator::Done done_;
  std::once_flag sized_;
  explain::Logits logits_;
};

}  // namespace

std::unique_ptr<Task> MakeForwardTask(std::shared_ptr<const Backend> backend,
                                      std::shared_ptr<const MaskedSequences> input,
                                      explain::Round round, explain::Evaluator::Done done) {
  const Task::Kind kind = round.draft ? Task::Kind::kDraft : Task::Kind::kForward;
  return std::make_unique<ForwardTask>(std::move(backend), std::move(input), kind, std::move(round),
                                       std::move(done));
}

std::unique_ptr<Task> MakePrefixTask(std::shared_ptr<const Backend> backend,
                                     const MaskedSequences& input, explain::Evaluator::Done done) {
  Sequence start = input.sequences.front().Start(input.prefix_tokens());
  return std::make_unique<ForwardTask>(
      std::move(backend),
      std::make_shared<MaskedSequences>(std::vector{std::move(start)}, 1, input.prefix),
      Task::Kind::kPrefix, explain::Round{.masks = {explain::Mask()}}, std::move(done));
}

}  // namespace pith::schedule
