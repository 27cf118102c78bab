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
              explain::Round round, explain::Evaluator::Done done)
      : backend_(std::move(backend)),
        input_(std::move(input)),
        masks_(std::move(round.masks)),
        done_(std::move(done)) {
    shape_ = {.kind = round.draft ? Kind::kDraft : Kind::kForward,
              .model = backend_.get(),
              .deadline = round.deadline,
              .required = round.required};
    shape_.costs.reserve(masks_.size());
    if (masks_.empty() || masks_.front().size() == 0) {
      for (int row = 0; row < std::ssize(masks_); ++row) {
        shape_.costs.push_back(SequenceOf(row).size());
      }
      return;
    }
    shape_.whole_cost = input_->sequences.front().size();
    for (const explain::Mask& mask : masks_) shape_.costs.push_back(input_->lengths(mask));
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
    logits_.values.resize(static_cast<std::size_t>(rows) * logits_.labels);
    std::move(done_)(std::move(logits_));
  }

 private:
  static ForwardTask& Of(const Rows& rows) { return static_cast<ForwardTask&>(*rows.task); }

  const Sequence& SequenceOf(int row) const {
    return input_->sequences[input_->sequences.size() == 1 ? 0 : row];
  }

  void AddSlices(const Rows& rows, std::vector<Slice>& slices) const {
    const int step = input_->sequences.size() == 1 ? rows.count : 1;
    for (int row = rows.first; row < rows.first + rows.count; row += step) {
      slices.push_back({&SequenceOf(row), std::span(masks_).subspan(row, step),
                        std::span(shape_.costs).subspan(row, step)});
    }
  }

  void Store(int first, const explain::Logits& logits, std::span<const int> batch_rows) {
    std::call_once(sized_, [&] {
      logits_.labels = logits.labels;
      logits_.values.resize(masks_.size() * logits.labels);
    });
    auto out = logits_.values.begin() + std::ptrdiff_t{first} * logits.labels;
    for (const int row : batch_rows) out = std::ranges::copy(logits.row(row), out).out;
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
  return std::make_unique<ForwardTask>(std::move(backend), std::move(input), std::move(round),
                                       std::move(done));
}

}  // namespace pith::schedule
