#include "server/train/submit.h"

#include <algorithm>
#include <mutex>
#include <random>
#include <utility>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_format.h>

#include "core/base/error.h"
#include "core/hub/digest.h"
#include "core/train/sampling.h"
#include "server/models/record.h"
#include "server/request/request_fields.h"
#include "server/train/base_copy.h"
#include "server/train/examples.h"
#include "server/train/labels.h"
#include "server/train/settings.h"

namespace pith::server {
namespace {

std::string NewJobId() {
  std::random_device random;
  return absl::StrFormat("job-%08x%08x", random(), random());
}

void Warn(v1::Job& job, std::string_view reason, std::string message) {
  v1::Warning& warning = *job.add_warnings();
  warning.set_reason(std::string(reason));
  warning.set_message(std::move(message));
}

// Replaces the names of data sets with their examples.
absl::Status InlineDatasets(JobStore& store, v1::TrainRequest& request) {
  const auto fill = [&](std::string_view set, const std::string& id,
                        ExampleList& examples) -> absl::Status {
    if (id.empty()) return absl::OkStatus();
    if (!examples.empty()) return ConflictingFields(Cat(set, "_examples"), Cat(set, "_dataset"));
    PITH_ASSIGN_OR_RETURN(v1::UploadDatasetRequest stored, store.GetExamples(id));
    examples.Swap(stored.mutable_examples());
    return absl::OkStatus();
  };
  PITH_RETURN_IF_ERROR(fill("train", request.train_dataset(), *request.mutable_train_examples()));
  PITH_RETURN_IF_ERROR(
      fill("validation", request.validation_dataset(), *request.mutable_validation_examples()));
  if (request.train_examples().empty()) {
    return InvalidArgument(
        "EXAMPLES_REQUIRED",
        "The request has nothing to train on. Set train_examples or train_dataset.");
  }
  if (request.has_validation_fraction() && !request.validation_examples().empty()) {
    return ConflictingFields("validation_fraction", "validation examples");
  }
  return absl::OkStatus();
}

// The examples are held as messages, as tokens, and twice as bytes.
absl::StatusOr<std::int64_t> PlanningBytes(JobStore& store, const v1::TrainRequest& request) {
  constexpr int kPerByte = 8;
  constexpr int kPerExample = 600;
  auto bytes = static_cast<std::int64_t>(request.ByteSizeLong());
  std::int64_t examples = request.train_examples_size() + request.validation_examples_size();
  for (const std::string& id : {request.train_dataset(), request.validation_dataset()}) {
    const absl::StatusOr<v1::Dataset> dataset = store.GetDataset(id);
    if (absl::IsNotFound(dataset.status())) continue;  // InlineDatasets() says so.
    PITH_RETURN_IF_ERROR(dataset.status());
    bytes += dataset->bytes();
    examples += dataset->examples();
  }
  return kPerByte * bytes + kPerExample * examples;
}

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

// A job's base, and how it is read.
struct BaseFiles {
  hub::Snapshot snapshot;
  bool read_markers = false;
  bool has_task = false;
};

absl::StatusOr<BaseFiles> FilesOf(const ServedModel& model) {
  BaseFiles files{model.files, model.classifier.tokenizer->traits().reads_markers,
                  model.task != nullptr};
  // Trained versions and Hub commits never change, but a plain folder can be saved over.
  if (model.source.empty()) {
    PITH_RETURN_IF_ERROR(VerifyTrained(model.files.folder));
    return files;
  }
  PITH_ASSIGN_OR_RETURN(const bool unchanged, hub::IsUnchanged(model.files));
  if (unchanged) return files;
  return Error(absl::StatusCode::kFailedPrecondition, "BASE_MODEL_CHANGED",
               Cat("The files of model ", Quote(model.name),
                   " have changed since it was loaded. Load it again first."),
               {{"model", model.name}});
}

absl::StatusOr<BaseFiles> FindBase(const std::string& name, const ModelManager& models,
                                   const Interruption& interruption) {
  if (name.empty()) {
    return InvalidArgument("MODEL_REQUIRED",
                           "The request names no base model. Set base_model to a loaded model or a "
                           "Hub id, such as sentence-transformers/all-MiniLM-L6-v2.");
  }
  if (const auto loaded = models.registry().Find(name); loaded.ok()) return FilesOf(**loaded);
  if (const auto stored = models.FindStored(name, ""); !absl::IsNotFound(stored.status())) {
    PITH_RETURN_IF_ERROR(stored.status());
    PITH_RETURN_IF_ERROR(VerifyTrained(stored->folder));
    return BaseFiles{{stored->folder, stored->version}};
  }
  auto fetched = models.loader().FetchForCaller(name, model::Use::kBase, interruption);
  if (fetched.ok()) return BaseFiles{*std::move(fetched)};
  return WithContext(fetched.status(), Cat("base_model ", Quote(name),
                                           " is not a loaded model, and cannot be fetched"));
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
absl::Status PlanJob(const train::BaseModel& base, v1::TrainRequest& request, v1::Job& job,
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

absl::StatusOr<v1::Job> SubmitJob(v1::TrainRequest request, const StateDir& state,
                                  const ModelManager& models, JobQueue& queue,
                                  const Submitter& submitter) {
  PITH_RETURN_IF_ERROR(CheckLength("request_id", request.request_id()));
  JobStore::Submission submission;
  v1::Job& job = submission.job;
  job.set_request_id(request.request_id());
  PITH_ASSIGN_OR_RETURN(submission.request_digest, Digest(request));
  // Before any check, since a retry must succeed even if its data set has been deleted since.
  PITH_ASSIGN_OR_RETURN(const std::optional<v1::Job> earlier, queue.FindEarlier(submission));
  if (earlier) return *earlier;

  PITH_RETURN_IF_ERROR(queue.CheckRoom());
  PITH_RETURN_IF_ERROR(models.CheckOutputName(request.output_model()));
  PITH_ASSIGN_OR_RETURN(*job.mutable_settings(), ReadSettings(request));
  PITH_ASSIGN_OR_RETURN(const BaseFiles files,
                        FindBase(request.base_model(), models, submitter.interruption));

  // A large data set takes gigabytes to check, so the process checks one at a time.
  static std::mutex planning;
  const std::lock_guard lock(planning);
  PITH_RETURN_IF_ERROR(submitter.interruption());
  PITH_ASSIGN_OR_RETURN(const std::int64_t bytes, PlanningBytes(*state.jobs, request));
  PITH_RETURN_IF_ERROR(submitter.reserve(bytes));
  PITH_RETURN_IF_ERROR(InlineDatasets(*state.jobs, request));
  PITH_ASSIGN_OR_RETURN(*job.mutable_settings()->mutable_data_hash(), DataHash(request));
  job.mutable_settings()->set_base_version(files.snapshot.version);
  PITH_ASSIGN_OR_RETURN(const train::BaseModel base,
                        train::InspectBaseModel(files.snapshot.folders(), files.read_markers));
  PITH_RETURN_IF_ERROR(PlanJob(base, request, job, submitter.interruption));
  if (files.has_task) {
    Warn(job, "TASK_NOT_USED",
         "The base model's task is not used. The new model reads each example's text as it is, and "
         "has the data's labels. To train it with a prompt, put that in the texts.");
  }

  job.set_id(NewJobId());
  const v1::TrainSettings& settings = job.settings();
  job.mutable_progress()->set_total_steps(
      std::int64_t{settings.epochs()} *
      train::StepsPerEpoch(settings.train_examples(), settings.batch_size()));
  const std::filesystem::path folder = state.work / job.id();
  absl::Cleanup discard = [&] { Discard(folder); };
  PITH_RETURN_IF_ERROR(CopyBase(files.snapshot, files.read_markers, folder));
  PITH_RETURN_IF_ERROR(SyncFolder(state.work));
  PITH_ASSIGN_OR_RETURN(v1::Job queued, queue.Add(submission, request));
  if (queued.id() == job.id())
    std::move(discard).Cancel();  // Otherwise a retry overtook this call.
  return queued;
}

}  // namespace pith::server
