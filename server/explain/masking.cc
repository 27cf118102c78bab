#include "server/explain/masking.h"

#include <utility>

#include "core/base/error.h"
#include "server/request/enums.h"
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

absl::StatusOr<schedule::Marginalize> ReadMarginalize(const Engine& engine,
                                                      const MaskingFields& fields,
                                                      const PreparedInput& input,
                                                      v1::Settings& settings) {
  schedule::Marginalize result{.head = input.model->classifier.head, .seed = fields.seed};
  if (const v1::MarginalizeOptions* options = fields.marginalize) {
    PITH_RETURN_IF_ERROR(CheckEnum("marginalize.weights", options->weights()));
    result.uniform = options->weights() == v1::COMPLETION_WEIGHTS_UNIFORM;
    if (options->has_completions()) result.completions = options->completions();
  }
  PITH_RETURN_IF_ERROR(
      CheckRange("marginalize.completions", result.completions, 1, kMaxCompletions));
  PITH_ASSIGN_OR_RETURN(const auto* served, engine.language_models.Find(*input.model));
  PITH_RETURN_IF_ERROR(CheckReadable(*served, input));
  result.language_model = served->model.sampler;
  if (result.language_model->ordinary_ids.back() >= input.model->classifier.config.vocabulary) {
    return Error(
        absl::StatusCode::kFailedPrecondition, "TOKENIZER_MISMATCH",
        "The model lacks embeddings for some of its tokenizer's tokens, which the language "
        "model could write. Choose another Replace function.");
  }

  settings.set_language_model(served->source);
  settings.set_seed(fields.seed);
  settings.mutable_marginalize()->set_completions(result.completions);
  settings.mutable_marginalize()->set_weights(result.uniform ? v1::COMPLETION_WEIGHTS_UNIFORM
                                                             : v1::COMPLETION_WEIGHTS_LIKELIHOOD);
  return result;
}

absl::Status ReservePasses(Admission& admission, std::int64_t passes, Call& call) {
  if (passes > admission.limit()) {
    return InvalidArgument(
        "TOO_MANY_LANGUAGE_MODEL_PASSES",
        Cat("The call could take ", passes, " passes of the language model but the limit is ",
            admission.limit(),
            ". Lower the budget, the completions or the number of explanations."),
        {{"passes", passes}, {"max_passes", admission.limit()}});
  }
  return call.Reserve(admission, passes);
}

}  // namespace

absl::StatusOr<Masking> ReadMasking(const Engine& engine, const MaskingFields& fields,
                                    const PreparedInput& input, v1::Settings& settings) {
  Masking masking;
  PITH_ASSIGN_OR_RETURN(masking.replace,
                        ReadReplace(fields.replace, input.model->default_replace()));
  if (masking.replace == v1::REPLACE_MARGINALIZE) {
    PITH_ASSIGN_OR_RETURN(masking.marginalize, ReadMarginalize(engine, fields, input, settings));
  } else if (fields.marginalize != nullptr) {
    return ConflictingFields("marginalize", v1::Replace_Name(masking.replace));
  }
  settings.set_unit(input.unit);
  settings.set_replace(masking.replace);
  settings.set_counterfactually_trained(input.model->TrainedWith(masking.replace) &&
                                        input.model->training->settings().unit() == input.unit);
  return masking;
}

int RemovedTokens(const PreparedInput& input, const explain::Mask& mask) {
  int tokens = 0;
  for (const int unit : (~mask).Ones()) {
    tokens += input.units[unit].end_token - input.units[unit].first_token;
  }
  return tokens;
}

absl::StatusOr<std::shared_ptr<schedule::Session>> OpenSession(const Engine& engine,
                                                               const PreparedInput& input,
                                                               const Masking& masking,
                                                               const Demand& demand,
                                                               bool reproducible, Call& call) {
  const model::Classifier& classifier = input.model->classifier;
  PITH_ASSIGN_OR_RETURN(
      schedule::Sequence sequence,
      model::MakeSequence(classifier.config, *classifier.tokenizer, input.encoding, input.units,
                          FromProto(masking.replace)));
  if (masking.marginalize) {
    PITH_RETURN_IF_ERROR(ReservePasses(engine.language_model_passes,
                                       demand.removed_tokens * masking.cost_per_mask(), call));
  }
  PITH_RETURN_IF_ERROR(call.Reserve(engine.tokens, (demand.evaluations + 1) * sequence.size()));
  call.NotePrepared();
  return engine.scheduler.Open({.backend = classifier.packed.backend,
                                .sequence = std::move(sequence),
                                .exclusive = reproducible,
                                .stop = call.stop_token(),
                                .gradients = classifier.gradients,
                                .marginalize = masking.marginalize});
}

}  // namespace pith::server
