#include "core/model/weights/checkpoint.h"

#include <cstddef>
#include <string>
#include <vector>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/model/weights/adapter_fit.h"

namespace pith::model {
namespace {

// Empty if the tensor is missing or cannot be read.
std::vector<std::byte> BytesOf(const checkpoint::StoredWeights& file, const std::string& name) {
  const auto found = file.tensors().find(name);
  if (found == file.tensors().end()) return {};
  std::vector<std::byte> bytes(found->second.bytes);
  if (!file.Read(found->second, bytes).ok()) bytes.clear();
  return bytes;
}

}  // namespace

absl::StatusOr<Checkpoint> OpenCheckpoint(const checkpoint::ModelFolders& folders,
                                          bool predicts_tokens) {
  Checkpoint opened;
  PITH_ASSIGN_OR_RETURN(opened.config, ReadConfig(folders.config));
  opened.config.predicts_tokens = predicts_tokens;
  PITH_ASSIGN_OR_RETURN(opened.file, checkpoint::OpenWeights(folders.weights));
  const std::string head = Cat(opened.config.family->classifier, ".weight");
  if (folders.adapter.empty()) {
    const std::string& kind = opened.config.architecture;
    opened.config.predicts_next = opened.config.causal && !opened.file->tensors().contains(head) &&
                                  (kind.empty() || kind.ends_with("ForCausalLM"));
    return opened;
  }
  const bool beside = folders.weights == folders.adapter;
  const std::vector<std::byte> before =
      beside ? BytesOf(*opened.file, head) : std::vector<std::byte>();
  PITH_RETURN_IF_ERROR(opened.file->AddAdapter(folders.adapter));
  if (!before.empty() && opened.file->adapter()->replacements.contains(head) &&
      BytesOf(*opened.file, head) == before) {
    Log(Severity::kWarning,
        Cat("The weights in ", Quote(folders.weights.string()),
            " already have the head of the adapter beside them. If it was merged into them, it now "
            "counts twice: serve a copy without adapter_config.json."));
  }
  opened.config.predicts_next =
      opened.config.causal && opened.file->adapter()->config.for_causal_model;
  const bool own_config = !beside && folders.config == folders.adapter;
  PITH_RETURN_IF_ERROR(FitToAdapter(*opened.file, own_config, opened.config));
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
