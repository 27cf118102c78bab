#include "core/train/base_model.h"

#include "core/base/error.h"
#include "core/model/serve/classifier.h"
#include "core/model/weights/weights.h"

namespace pith::train {

absl::StatusOr<BaseModel> InspectBaseModel(const std::filesystem::path& folder) {
  BaseModel base;
  PITH_ASSIGN_OR_RETURN(base.config, model::ReadConfig(folder));
  PITH_ASSIGN_OR_RETURN(const auto file, checkpoint::OpenWeights(folder));
  model::Weights unread;
  for (const model::Parameter& parameter : model::ListParameters(base.config, 1, unread)) {
    if (!parameter.in_head) PITH_RETURN_IF_ERROR(model::CheckStored(base.config, *file, parameter));
  }
  PITH_ASSIGN_OR_RETURN(base.tokenizer,
                        text::Tokenizer::Load(folder, base.config.family->tokenizer));

  const absl::StatusOr<int> labels = model::CountLabels(base.config, *file);
  if (!labels.ok()) return base;
  if (const auto head = model::ChooseHead(base.config, *labels, std::nullopt); head.ok()) {
    base.head = *head;
    base.labels = base.config.LabelNames(*labels);
  }
  return base;
}

}  // namespace pith::train
