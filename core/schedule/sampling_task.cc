#include "core/schedule/sampling_task.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/base/error.h"

namespace pith::schedule {
namespace {

void AppendRow(const Blank& blank, Batch& batch) {
  for (int position = 0; position < blank.sequence->size(); ++position) {
    batch.tokens.push_back(static_cast<int>(batch.ids.size()));
    batch.ids.push_back(blank.sequence->tokens[position].id);
    batch.type_ids.push_back(blank.sequence->tokens[position].type_id);
    batch.positions.push_back(position);
  }
  batch.head_offsets.push_back(blank.position);
  batch.row_starts.push_back(static_cast<int>(batch.tokens.size()));
}

// Uniform on (0, 1): the `id`th output of SplitMix64.
double NoiseFor(std::uint64_t seed, std::int32_t id) {
  std::uint64_t bits = seed + 0x9e3779b97f4a7c15 * static_cast<std::uint64_t>(id + 1);
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return (static_cast<double>((bits ^ bits >> 31) >> 12) + 0.5) * 0x1p-52;
}

// Draws from the softmax of `logits` over `ids`, by a race: each token waits an exponential time at
// the rate of its probability. Rounding in the logits then changes the draw only in a near tie,
// whereas it would shift a cumulative sum past many rare tokens.
void Fill(const Blank& blank, std::span<const float> logits, std::span<const std::int32_t> ids) {
  float highest = -std::numeric_limits<float>::infinity();
  for (const std::int32_t id : ids) highest = std::max(highest, logits[id]);
  double total = 0;
  double earliest = std::numeric_limits<double>::max();
  std::int32_t drawn = ids.front();
  for (const std::int32_t id : ids) {
    const double rate = std::exp(logits[id] - highest);
    total += rate;
    const double noise = NoiseFor(blank.seed, id);
    if (noise >= earliest * rate) continue;  // The wait is longer still, so spare the logarithm.
    if (const double time = -std::log1p(-noise) / rate; time < earliest) {
      earliest = time;
      drawn = id;
    }
  }
  blank.sequence->tokens[blank.position].id = drawn;
  *blank.log_likelihood += logits[drawn] - highest - std::log(total);
}

class SamplingTask final : public Task {
 public:
  using Done = absl::AnyInvocable<void(absl::StatusOr<int>) &&>;

  SamplingTask(std::shared_ptr<const LanguageModel> model, std::vector<Blank> blanks,
               Clock::time_point deadline, int required, Done done)
      : model_(std::move(model)), blanks_(std::move(blanks)), done_(std::move(done)) {
    const int length = blanks_.front().sequence->size();
    shape_ = {.kind = Kind::kLanguageModel,
              .model = model_.get(),
              .costs = std::vector(blanks_.size(), length),
              .whole_cost = length,
              // Each row gives the whole vocabulary's logits.
              .max_batch_cost = std::min(4096, 128 * length),
              .deadline = deadline,
              .required = required};
  }

  absl::Status Run(std::span<const Rows> batch) override {
    std::vector<Blank> all;
    for (const Rows& rows : batch) {
      const auto first = static_cast<SamplingTask*>(rows.task)->blanks_.begin() + rows.first;
      all.insert(all.end(), first, first + rows.count);
    }
    std::ranges::sort(all, {}, [](const Blank& blank) { return blank.sequence->size(); });
    Batch input;
    for (const Blank& blank : all) AppendRow(blank, input);
    PITH_ASSIGN_OR_RETURN(const explain::Logits logits, model_->backend->Forward(input));
    if (!AllFinite(logits.values)) return OutputNotFinite();
    for (int row = 0; row < input.rows(); ++row)
      Fill(all[row], logits.row(row), model_->ordinary_ids);
    return absl::OkStatus();
  }

  void Complete(const absl::Status& status, int rows) override {
    if (!status.ok()) return std::move(done_)(status);
    std::move(done_)(rows);
  }

 private:
  std::shared_ptr<const LanguageModel> model_;
  std::vector<Blank> blanks_;
  Done done_;
};

}  // namespace

std::unique_ptr<Task> MakeSamplingTask(std::shared_ptr<const LanguageModel> model,
                                       std::vector<Blank> blanks, Clock::time_point deadline,
                                       int required,
                                       absl::AnyInvocable<void(absl::StatusOr<int>) &&> done) {
  return std::make_unique<SamplingTask>(std::move(model), std::move(blanks), deadline, required,
                                        std::move(done));
}

}  // namespace pith::schedule
