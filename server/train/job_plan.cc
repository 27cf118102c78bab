#include "server/train/job_plan.h"

#include <algorithm>
#include <utility>

#include "core/hub/digest.h"
#include "core/train/sampling.h"
#include "server/request/request_fields.h"
#include "server/train/examples.h"
#include "server/train/labels.h"
#include "server/train/settings.h"
#include "server/train/warnings.h"

namespace pith::server {
namespace {

absl::StatusOr<std::string> DataHash(v1::TrainRequest& request) {
  v1::TrainRequest data;
  const auto swap_examples = [&] {
    data.mutable_train_examples()->Swap(request.mutable_train_examples());
    data.mutable_validation_examples()->Swap(request.mutable_validation_examples());
  };
  swap_examples();
  absl::StatusOr<std::string> hash = Digest(data);
  swap_examples();
  return hash;
}

// Moves a share of the training examples, in `request` and in `encoded`, to the validation set.
void HoldOut(v1::TrainRequest& request, std::vector<train::Example>& encoded, v1::Job& job) {
  const double fraction = request.has_validation_fraction()
                              ? request.validation_fraction()
                              : std::min(0.1, 2000.0 / static_cast<double>(encoded.size()));
  const std::vector<bool> held_out = train::StratifiedSplit(encoded, fraction, request.seed());
  ExampleList all;
  all.Swap(request.mutable_train_examples());
  std::vector<train::Example> kept;
  for (int index = 0; index < all.size(); ++index) {
    *(held_out[index] ? request.add_validation_examples() : request.add_train_examples()) =
        std::move(all[index]);
    if (!held_out[index]) kept.push_back(std::move(encoded[index]));
  }
  encoded = std::move(kept);
  if (request.validation_examples().empty()) {
    *request.mutable_validation_examples() = request.train_examples();
    Warn(job, "VALIDATED_ON_TRAINING_DATA",
         "There are too few examples to hold any out, so the accuracies are those on the training "
         "examples. Add more.");
  }
}

// Settles the job's settings, and the split of the request's examples.
absl::Status FitToBase(const train::BaseModel& base, v1::TrainRequest& request, v1::Job& job,
                       const Interruption& interruption) {
  v1::TrainSettings& settings = *job.mutable_settings();
  PITH_RETURN_IF_ERROR(FitToModel(request, base.config, settings));
  PITH_RETURN_IF_ERROR(ChooseLabels(request, base, job));
  const bool truncate = request.has_max_tokens();
  if (const auto stated = base.tokenizer->traits().max_tokens;
      stated && truncate && request.max_tokens() == 0) {
    settings.set_max_tokens(std::min(*stated, settings.max_tokens()));
  }
  PITH_ASSIGN_OR_RETURN(
      EncodedExamples train,
      EncodeExamples(request.train_examples(), "train", truncate, base, settings, interruption));
  PITH_ASSIGN_OR_RETURN(const EncodedExamples validation,
                        EncodeExamples(request.validation_examples(), "validation", truncate, base,
                                       settings, interruption));
  if (const int truncated = train.truncated + validation.truncated; truncated > 0) {
    Warn(job, "INPUTS_TRUNCATED",
         Cat(truncated, " of ", train.examples.size() + validation.examples.size(),
             " examples were cut to ", settings.max_tokens(), " tokens."));
  }
  if (train.split_marker) {
    Warn(job, "MARKER_READ_AS_TEXT",
         Cat("The marker ", Quote(base.tokenizer->Piece(*train.split_marker)),
             " is read as plain text, here and in the trained model. To have it read as one token, "
             "load the base with --markers, and train from that name."));
  }
  if (settings.recipe() != v1::RECIPE_STANDARD &&
      std::ranges::all_of(train.examples,
                          [](const train::Example& example) { return example.units == 0; })) {
    return InvalidArgument(
        "NOTHING_TO_MASK",
        "No training example has anything to mask, so there would be no counterfactuals. "
        "Protect less, or use RECIPE_STANDARD.");
  }
  if (request.validation_examples().empty()) HoldOut(request, train.examples, job);
  settings.set_validation_examples(request.validation_examples_size());
  return FitToData(request, train.examples, settings);
}

}  // namespace

std::mutex& PlanningMutex() {
  static std::mutex mutex;
  return mutex;
}

absl::Status PlanJob(const BaseFiles& files, v1::TrainRequest& request, v1::Job& job,
                     const Interruption& interruption) {
  job.clear_warnings();
  job.clear_progress();
  v1::TrainSettings& settings = *job.mutable_settings();
  PITH_ASSIGN_OR_RETURN(settings, ReadSettings(request));
  PITH_ASSIGN_OR_RETURN(*settings.mutable_data_hash(), DataHash(request));
  settings.set_base_version(files.snapshot.version);
  const checkpoint::ModelFolders folders = files.snapshot.folders();
  if (files.snapshot.lacks_weights) {
    job.mutable_progress()->mutable_base_download();
    PITH_ASSIGN_OR_RETURN(const train::BaseModel base, train::InspectBaseSettings(folders));
    v1::TrainRequest copy = request;
    PITH_RETURN_IF_ERROR(FitToBase(base, copy, job, interruption));
  } else {
    PITH_ASSIGN_OR_RETURN(const train::BaseModel base,
                          train::InspectBaseModel(folders, files.read_markers));
    PITH_RETURN_IF_ERROR(FitToBase(base, request, job, interruption));
  }
  if (files.has_task) {
    Warn(job, "TASK_NOT_USED",
         "The base model's task is not used. The new model reads each example's text as it is, and "
         "has the data's labels. To train it with a prompt, put that in the texts.");
  }
  job.mutable_progress()->set_total_steps(
      std::int64_t{settings.epochs()} *
      train::StepsPerEpoch(settings.train_examples(), settings.batch_size()));
  return absl::OkStatus();
}

}  // namespace pith::server
