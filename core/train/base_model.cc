#include "core/train/base_model.h"

#include "core/base/error.h"
#include "core/model/serve/classifier.h"
#include "core/model/weights/checkpoint.h"
#include "core/model/weights/weights.h"

namespace pith::train {
namespace {

void NoteHead(int labels, BaseModel& base) {
  const auto head = model::ChooseHead(base.config, labels, std::nullopt);
  if (!head.ok()) return;
  base.head = *head;
  base.labels = base.config.LabelNames(labels);
}

}  // namespace

absl::StatusOr<BaseModel> InspectBaseModel(const checkpoint::ModelFolders& folders,
                                           bool read_markers) {
  PITH_ASSIGN_OR_RETURN(const model::Checkpoint opened, model::OpenCheckpoint(folders));
  BaseModel base{.config = opened.config};
  base.config.predicts_next = false;
  const auto& file = opened.file;
  model::Weights unread;
  for (const model::Parameter& parameter : model::ListParameters(base.config, 1, unread)) {
    if (!parameter.in_head) PITH_RETURN_IF_ERROR(model::CheckStored(base.config, *file, parameter));
  }
  PITH_ASSIGN_OR_RETURN(base.tokenizer, model::LoadTokenizer(folders, base.config, read_markers));

  if (const auto labels = model::CountLabels(base.config, *file); labels.ok())
    NoteHead(*labels, base);
  return base;
}

absl::StatusOr<BaseModel> InspectBaseSettings(const checkpoint::ModelFolders& folders) {
  constexpr int kUnnamedLabels = 2;  // transformers leaves that many out of config.json.
  BaseModel base;
  PITH_ASSIGN_OR_RETURN(base.config, model::ReadConfig(folders.config));
  PITH_ASSIGN_OR_RETURN(base.tokenizer, model::LoadTokenizer(folders, base.config));
  if (base.config.architecture.ends_with("ForSequenceClassification")) {
    const auto named = static_cast<int>(base.config.labels.size());
    NoteHead(named > 0 ? named : kUnnamedLabels, base);
  }
  return base;
}

}  // namespace pith::train
