#include "server/explain/plan/masking.h"

#include "core/base/error.h"
#include "server/request/request_fields.h"
#include "server/rpc/limits.h"

namespace pith::server {
namespace {

absl::Status CheckReadable(const ServedLanguageModel& served, const PreparedInput& input) {
  const model::Config& config = served.model.config;
  const auto tokens = std::ssize(input.encoding.tokens);
  if (tokens > config.max_tokens()) {
    return InvalidArgument(
        "INPUT_TOO_LONG",
        Cat("The input has ", tokens, " tokens but the language model accepts at most ",
            config.max_tokens(), ". Shorten it, or set input.max_tokens and ask to truncate."),
        {{"tokens", tokens}, {"max_tokens", config.max_tokens()}});
  }
  // A batch that failed on this would take other calls with it.
  for (const text::Token& token : input.encoding.tokens) {
    if (token.id >= config.vocabulary ||
        (config.type_vocabulary > 0 && token.type_id >= config.type_vocabulary)) {
      return Error(absl::StatusCode::kFailedPrecondition, "TOKENIZER_MISMATCH",
                   "The language model has no embedding for a special token or a segment of the "
                   "input. Choose another Replace function.");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Masking> ReadMarginalize(const MaskingFields& fields, const PreparedInput& input,
                                        const LanguageModels& language_models) {
  if (input.task && !input.task->message.labels().empty()) {
    return Error(absl::StatusCode::kFailedPrecondition, "NO_LANGUAGE_MODEL",
                 "No masked language model can fill in the text of a task that has labels, as "
                 "REPLACE_MARGINALIZE needs. Choose another Replace function.",
                 {{"model", input.model->name}});
  }
  if (!input.model->classifier.tokenizer->mask_id()) {
    return Error(
        absl::StatusCode::kFailedPrecondition, "NO_LANGUAGE_MODEL",
        "REPLACE_MARGINALIZE needs a mask token for a masked language model to fill in, but "
        "the model has no mask token. Choose another Replace function.",
        {{"model", input.model->name}});
  }
  schedule::Marginalize result{.head = input.head(), .seed = fields.seed};
  if (const v1::MarginalizeOptions* options = fields.marginalize) {
    PITH_RETURN_IF_ERROR(CheckEnum("marginalize.weights", options->weights()));
    result.uniform = options->weights() == v1::COMPLETION_WEIGHTS_UNIFORM;
    if (options->has_completions()) result.completions = options->completions();
  }
  PITH_RETURN_IF_ERROR(
      CheckRange("marginalize.completions", result.completions, 1, kMaxCompletions));
  PITH_ASSIGN_OR_RETURN(const auto* served, language_models.Find(*input.model));
  PITH_RETURN_IF_ERROR(CheckReadable(*served, input));
  result.language_model = served->model.sampler;
  if (result.language_model->ordinary_ids.back() >= input.model->classifier.config.vocabulary) {
    return Error(
        absl::StatusCode::kFailedPrecondition, "TOKENIZER_MISMATCH",
        "The model lacks embeddings for some of its tokenizer's tokens, which the language "
        "model could write. Choose another Replace function.");
  }
  return Masking{v1::REPLACE_MARGINALIZE, result, served->source};
}

}  // namespace

absl::StatusOr<Masking> ReadMasking(const MaskingFields& fields, const PreparedInput& input,
                                    const LanguageModels& language_models) {
  PITH_ASSIGN_OR_RETURN(const v1::Replace replace,
                        ReadReplace(fields.replace, input.model->default_replace()));
  if (replace == v1::REPLACE_MARGINALIZE) return ReadMarginalize(fields, input, language_models);
  if (fields.marginalize != nullptr) {
    return ConflictingFields("marginalize", v1::Replace_Name(replace));
  }
  return Masking{replace};
}

std::int64_t LanguageModelPasses(const Masking& masking, const PreparedInput& input,
                                 const explain::Mask& mask) {
  if (!masking.marginalize) return 0;
  std::int64_t removed_tokens = 0;
  for (const int unit : (~mask).Ones()) {
    removed_tokens += input.units[unit].end_token - input.units[unit].first_token;
  }
  return removed_tokens * masking.marginalize->completions;
}

}  // namespace pith::server
