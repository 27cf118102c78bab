#include "core/model/serve/language_model.h"

#include <functional>
#include <string>
#include <utility>

#include "core/base/error.h"
#include "core/model/serve/backends.h"
#include "core/model/weights/checkpoint.h"

namespace pith::model {

absl::StatusOr<LanguageModel> LoadLanguageModel(const checkpoint::ModelFolders& folders,
                                                BackendOptions options) {
  PITH_ASSIGN_OR_RETURN(Checkpoint opened, OpenCheckpoint(folders, /*predicts_tokens=*/true));
  Config& config = opened.config;
  options.cuda_graphs = false;  // Each would hold the whole vocabulary's logits for every row.
  options.drafts = false;
  PITH_ASSIGN_OR_RETURN(const Backends backends, LoadBackends(config, *opened.file, options));
  PITH_ASSIGN_OR_RETURN(const auto tokenizer, LoadTokenizer(folders, config));
  std::vector<std::int32_t> ids = tokenizer->OrdinaryIds();
  if (ids.empty() || ids.back() >= config.vocabulary ||
      tokenizer->mask_id().value_or(config.vocabulary) >= config.vocabulary) {
    return Error(absl::StatusCode::kFailedPrecondition, "TOKENIZER_MISMATCH",
                 "The language model lacks the mask token or another of its tokenizer's. Save the "
                 "model with the tokenizer that it was trained with.");
  }
  return LanguageModel{.config = std::move(config),
                       .vocabulary_hash = HashVocabulary(*tokenizer),
                       .sampler = std::make_shared<schedule::LanguageModel>(
                           schedule::LanguageModel{backends.packed.backend, std::move(ids)})};
}

std::size_t HashVocabulary(const text::Tokenizer& tokenizer) {
  std::string listing = Cat(tokenizer.mask_id().value_or(-1));
  for (const std::int32_t id : tokenizer.OrdinaryIds())
    listing += Cat(" ", id, " ", tokenizer.Piece(id));
  return std::hash<std::string>()(listing);
}

}  // namespace pith::model
