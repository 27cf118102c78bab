#include "core/train/trainer.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "core/base/files.h"
#include "core/base/json.h"
#include "core/base/log.h"
#include "core/checkpoint/safetensors.h"
#include "core/train/learner.h"
#include "core/train/sampling.h"

namespace pith::train {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr int kCheckpointFormat = 1;
constexpr std::string_view kEpochPrefix = "epoch-";

class Trainer {
 public:
  Trainer(const Task& task, const Environment& environment, std::unique_ptr<Learner> learner)
      : task_(task),
        options_(task.options),
        environment_(environment),
        learner_(std::move(learner)),
        steps_per_epoch_(StepsPerEpoch(task.train.size(), options_.batch_size)),
        chunk_tokens_(environment.device.gpu ? 8192 : 1280) {
    progress_.total_steps = steps_per_epoch_ * options_.epochs;
  }

  absl::StatusOr<Result> Run() {
    PITH_ASSIGN_OR_RETURN(const bool resuming, HasFile(CheckpointPath()));
    if (resuming) PITH_RETURN_IF_ERROR(Resume());
    if (!progress_.epochs.empty()) PITH_RETURN_IF_ERROR(VerifyBest());
    Report();
    while (std::ssize(progress_.epochs) < options_.epochs) PITH_RETURN_IF_ERROR(RunEpoch());

    Result result{.weights = BestPath(), .best_epoch = BestEpoch()};
    PITH_RETURN_IF_ERROR(VerifyBest());
    PITH_RETURN_IF_ERROR(learner_->RestoreModel(result.weights));
    // The weights no longer match the optimiser's state, but the checkpoint is of the last step.
    result.masked.push_back({0, progress_.epochs[result.best_epoch - 1].scores});
    for (const int removal : {2000, 5000, 8000}) {
      PITH_ASSIGN_OR_RETURN(const Scores scores, Validate(removal));
      result.masked.push_back({static_cast<double>(removal) / kWhole, scores});
    }
    return result;
  }

 private:
  absl::Status RunEpoch() {
    const int epoch = static_cast<int>(progress_.epochs.size());
    const std::vector<std::vector<int>> batches = EpochBatches(task_.train, options_, epoch);
    while (progress_.step < (epoch + 1) * steps_per_epoch_) {
      PITH_RETURN_IF_ERROR(CheckStop());
      PITH_RETURN_IF_ERROR(RunStep(batches[progress_.step % steps_per_epoch_]));
      if (Clock::now() - saved_at_ >= environment_.checkpoint_interval)
        PITH_RETURN_IF_ERROR(Save());
    }
    PITH_ASSIGN_OR_RETURN(const Scores scores, Validate(0));
    progress_.epochs.push_back(
        {std::exchange(loss_sum_, 0) / static_cast<double>(steps_per_epoch_), scores});

    // The last checkpoint may name the previous best, so that file goes only after the next one.
    if (BestEpoch() == epoch + 1) PITH_RETURN_IF_ERROR(learner_->SaveModel(BestPath()));
    PITH_RETURN_IF_ERROR(Save());
    PITH_ASSIGN_OR_RETURN(const std::vector<std::string> names, ReadFolder(task_.work));
    for (const std::string& name : names) {
      if (name.starts_with(kEpochPrefix) && name != BestPath().filename())
        Discard(task_.work / name);
    }
    Report();
    return absl::OkStatus();
  }

  absl::Status RunStep(const std::vector<int>& batch) {
    const std::vector<Row> rows = StepRows(task_.train, batch, options_, progress_.step);
    // The loss is a mean: over rows and labels, or over rows by their label's weight.
    double divisor = 0;
    for (const Row& row : rows) {
      divisor += options_.head == explain::Head::kSoftmax
                     ? options_.class_weights[row.example->labels.front()]
                     : options_.labels();
    }
    Random dropout(options_.seed, {kDropout, static_cast<std::uint32_t>(progress_.step)});
    double loss = 0;
    for (const Chunk& chunk : MakeChunks(rows, chunk_tokens_)) {
      PITH_RETURN_IF_ERROR(CheckStop());
      PITH_ASSIGN_OR_RETURN(const double part, OnDevice([&] {
                              return learner_->Accumulate(chunk, divisor, dropout.Bits());
                            }));
      loss += part;
    }
    const double rate = LearningRate(options_, progress_.step, progress_.total_steps);
    PITH_RETURN_IF_ERROR(OnDevice([&] { return learner_->Update(progress_.step + 1, rate); }));
    ++progress_.step;
    loss_sum_ += loss;
    Report(static_cast<int>(batch.size()), loss);
    return absl::OkStatus();
  }

  absl::StatusOr<Scores> Validate(int removal) {
    Random random(options_.seed, {kValidation, static_cast<std::uint32_t>(removal)});
    std::vector<Row> rows;
    rows.reserve(task_.validation.size());
    for (const Example& example : task_.validation) {
      rows.push_back({&example, RemoveAtRandom(example.units, removal, random)});
    }
    Tally tally(options_.labels(), options_.head == explain::Head::kSigmoid);
    std::vector<double> outputs, gold;
    for (const Chunk& chunk : MakeChunks(rows, chunk_tokens_)) {
      PITH_RETURN_IF_ERROR(CheckStop());
      PITH_ASSIGN_OR_RETURN(const explain::Logits logits,
                            OnDevice([&] { return learner_->Predict(chunk); }));
      for (int row = 0; row < logits.rows(); ++row) {
        if (IsRegression()) {
          outputs.push_back(logits.row(row).front());
          gold.push_back(chunk.examples[row]->score);
        } else {
          tally.Add(logits.row(row), chunk.examples[row]->labels);
        }
      }
    }
    return IsRegression() ? RegressionScores(outputs, gold) : tally.scores();
  }

  template <typename Work>
  std::invoke_result_t<Work> OnDevice(Work work) const {
    std::invoke_result_t<Work> result;
    environment_.run_on_device([&] { result = work(); });
    return result;
  }

  // Safe in the middle of a step too: a checkpoint holds no gradients, so the step is done again.
  absl::Status CheckStop() {
    if (environment_.cancel.stop_requested())
      return absl::CancelledError("Training was cancelled.");
    if (!environment_.pause.stop_requested()) return absl::OkStatus();
    // The last checkpoint is still whole, so a failure here must not cost the job.
    if (const absl::Status saved = saved_step_ != progress_.step ? Save() : absl::OkStatus();
        !saved.ok()) {
      Log(Severity::kWarning,
          Cat("The job will go on from an earlier checkpoint. ", saved.message()));
    }
    return absl::CancelledError("Training was paused.");
  }

  void Report(int examples = 0, double loss = 0) {
    progress_.epoch = static_cast<int>((progress_.step + steps_per_epoch_ - 1) / steps_per_epoch_);
    progress_.step_examples = examples;
    progress_.step_loss = loss;
    environment_.on_progress(progress_);
  }

  bool IsRegression() const { return options_.head == explain::Head::kRegression; }

  int BestEpoch() const {
    const auto best = std::ranges::max_element(progress_.epochs, {}, [&](const Epoch& epoch) {
      if (options_.selection == Selection::kMeanSquaredError)
        return -epoch.scores.mean_squared_error;
      return options_.selection == Selection::kAccuracy ? epoch.scores.accuracy
                                                        : epoch.scores.macro_f1;
    });
    return static_cast<int>(best - progress_.epochs.begin()) + 1;
  }

  fs::path BestPath() const { return task_.work / Cat(kEpochPrefix, BestEpoch(), ".safetensors"); }
  absl::Status VerifyBest() const {
    return checkpoint::VerifySafetensors(BestPath(), "Train again.");
  }
  fs::path CheckpointPath() const { return task_.work / "checkpoint.safetensors"; }

  absl::Status Save() {
    nlohmann::json epochs = nlohmann::json::array();
    for (const Epoch& epoch : progress_.epochs) {
      epochs.push_back({{"loss", epoch.loss},
                        {"accuracy", epoch.scores.accuracy},
                        {"macro_f1", epoch.scores.macro_f1}});
      if (!IsRegression()) continue;
      epochs.back()["mean_squared_error"] = epoch.scores.mean_squared_error;
      epochs.back()["pearson"] = epoch.scores.pearson;
    }
    const nlohmann::json note = {{"format_version", kCheckpointFormat},
                                 {"step", progress_.step},
                                 {"loss_sum", loss_sum_},
                                 {"epochs", epochs}};
    PITH_RETURN_IF_ERROR(learner_->SaveCheckpoint(CheckpointPath(), note.dump()));
    saved_at_ = Clock::now();
    saved_step_ = progress_.step;
    return absl::OkStatus();
  }

  absl::Status Resume() {
    PITH_ASSIGN_OR_RETURN(const std::string text, learner_->RestoreCheckpoint(CheckpointPath()));
    bool usable = false;
    try {
      const nlohmann::json note = nlohmann::json::parse(text);
      saved_step_ = progress_.step = note.at("step");
      loss_sum_ = note.at("loss_sum");
      for (const nlohmann::json& epoch : note.at("epochs")) {
        progress_.epochs.push_back(
            {epoch.at("loss"), {epoch.at("accuracy"), epoch.at("macro_f1")}});
        if (!IsRegression()) continue;
        epoch.at("mean_squared_error").get_to(progress_.epochs.back().scores.mean_squared_error);
        epoch.at("pearson").get_to(progress_.epochs.back().scores.pearson);
      }
      const std::int64_t into_epoch =
          progress_.step - std::ssize(progress_.epochs) * steps_per_epoch_;
      usable = note.at("format_version") == kCheckpointFormat && into_epoch >= 0 &&
               into_epoch <= steps_per_epoch_ && progress_.step <= progress_.total_steps;
    } catch (const nlohmann::json::exception&) {
      usable = false;
    }
    if (usable) return absl::OkStatus();
    return Error(
        absl::StatusCode::kDataLoss, "CHECKPOINT_INCONSISTENT",
        Cat(Quote(CheckpointPath().string()), " is damaged or from a newer release. Train again."));
  }

  const Task& task_;
  const Options& options_;
  const Environment& environment_;
  const std::unique_ptr<Learner> learner_;
  const std::int64_t steps_per_epoch_;
  const int chunk_tokens_;
  Progress progress_;
  double loss_sum_ = 0;  // Over this epoch's steps.
  Clock::time_point saved_at_ = Clock::now();
  std::int64_t saved_step_ = 0;
};

// At a fine-tuning rate, a new layer would take most of a job to get from 0 to scores such as 80.
OutputScale StartingScale(const Task& task) {
  if (task.options.head != explain::Head::kRegression) return {};
  std::vector<double> scores;
  scores.reserve(task.train.size());
  for (const Example& example : task.train) scores.push_back(example.score);
  return ScaleOf(scores);
}

}  // namespace

absl::StatusOr<Result> Train(const Task& task, const Environment& environment) {
  PITH_ASSIGN_OR_RETURN(
      auto learner,
      Learner::Create(task.base, task.options, environment.device, environment.mixed_precision,
                      StartingScale(task), environment.cpu_kernels));
  return Trainer(task, environment, std::move(learner)).Run();
}

}  // namespace pith::train
