#include "core/train/base_model.h"

#include "core/base/error.h"
#include "core/model/serve/classifier.h"
#include "core/model/weights/checkpoint.h"
#include "core/model/weights/weights.h"

namespace pith::train {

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

  const absl::StatusOr<int> labels = model::CountLabels(base.config, *file);
  if (!labels.ok()) return base;
  if (const auto head = model::ChooseHead(base.config, *labels, std::nullopt); head.ok()) {
    base.head = *head;
    base.labels = base.config.LabelNames(*labels);
  }
  return base;
}

}  // namespace pith::train
