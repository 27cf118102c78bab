#include "core/model/weights/checkpoint.h"

#include "core/base/error.h"
#include "core/model/weights/adapter_fit.h"

namespace pith::model {

absl::StatusOr<Checkpoint> OpenCheckpoint(const checkpoint::ModelFolders& folders,
                                          bool predicts_tokens) {
  Checkpoint opened;
  PITH_ASSIGN_OR_RETURN(opened.config, ReadConfig(folders.config));
  opened.config.predicts_tokens = predicts_tokens;
  PITH_ASSIGN_OR_RETURN(opened.file, checkpoint::OpenWeights(folders.weights));
  if (folders.adapter.empty()) return opened;
  PITH_RETURN_IF_ERROR(opened.file->AddAdapter(folders.adapter));
  PITH_RETURN_IF_ERROR(FitToAdapter(*opened.file, opened.config));
  return opened;
}

absl::StatusOr<std::unique_ptr<const text::Tokenizer>> LoadTokenizer(
    const checkpoint::ModelFolders& folders, const Config& config, bool read_markers) {
  return text::Tokenizer::Load(folders.tokenizer, config.family->tokenizer,
                               {.config_folder = folders.config,
                                .segment_types = config.type_vocabulary,
                                .read_markers = read_markers});
}

}  // namespace pith::model
