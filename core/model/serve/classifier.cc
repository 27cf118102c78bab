#include "core/model/serve/classifier.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/model/serve/draft_trial.h"
#include "core/model/serve/language_model.h"
#include "core/model/weights/checkpoint.h"
#include "core/text/prompt.h"

namespace pith::model {

using explain::Head;

namespace {

// Real words and special tokens, since those bring out the outliers that int8 rounds worst.
absl::StatusOr<double> TryDraftOnText(const Classifier& classifier) {
  constexpr std::string_view kText = "Is the film good?";
  constexpr std::string_view kPair = "The plot is dull, but the film is good fun.";
  const Config& config = classifier.config;
  const text::Tokenizer& tokenizer = *classifier.tokenizer;
  const auto sequence = [&](std::string_view text,
                            std::string_view pair) -> absl::StatusOr<schedule::Sequence> {
    PITH_ASSIGN_OR_RETURN(text::Encoding encoding,
                          tokenizer.Encode(text, pair, config.max_tokens()));
    FixHeadToken(config, encoding);
    // In use, a decoder's first token is nearly always a special one or a template's.
    if (config.causal && !encoding.tokens.empty()) encoding.tokens.front().fixed = true;
    return MakeSequence(config, tokenizer, encoding,
                        text::SplitIntoUnits(text, pair, encoding, text::Granularity::kToken, {}),
                        schedule::Replace::kAttentionMask);
  };
  absl::StatusOr<schedule::Sequence> sample =
      config.predicts_next ? sequence(Cat("Review: ", kPair, " In one word, it is"), "")
                           : sequence(kText, kPair);
  if (!sample.ok()) sample = sequence(kPair, "");  // Some models take no pairs.
  PITH_RETURN_IF_ERROR(sample.status());
  if (config.predicts_next) {
    std::vector<std::vector<std::int32_t>> labels;
    for (const char* label : {" good", " bad"}) {
      PITH_ASSIGN_OR_RETURN(const text::Continuation encoded,
                            text::EncodeContinuation(tokenizer, "is", label));
      if (encoded.ids.empty()) return absl::FailedPreconditionError("It could not be tried.");
      labels.push_back(encoded.ids);
    }
    sample->continuations = std::make_shared<schedule::Continuations>(labels);
  }
  return TryDraft(classifier.packed, classifier.head, *sample);
}

void KeepDraftIfItRanksWell(Classifier& classifier) {
  LoadedBackend& packed = classifier.packed;
  if (packed.draft == nullptr) return;
  const absl::StatusOr<double> correlation = TryDraftOnText(classifier);
  if (correlation.ok()) {
    packed.draft_rank_correlation = *correlation;
    return;
  }
  Log(Severity::kWarning, Cat("The int8 draft is off, so this model's searches run in float32. ",
                              correlation.status().message()));
  packed.draft = nullptr;
  packed.draft_kernels.clear();
}

}  // namespace

absl::StatusOr<Head> ChooseHead(const Config& config, int labels, std::optional<Head> chosen) {
  if (chosen == Head::kSoftmax && labels == 1) {
    return InvalidArgument("INVALID_HEAD",
                           "The model has one logit, whose softmax is always 1. Choose a sigmoid "
                           "or regression head.");
  }
  if (chosen) return *chosen;
  const std::string& type = config.problem_type;
  if (type == "regression") return Head::kRegression;
  if (type == "multi_label_classification") return Head::kSigmoid;
  if (type.empty() || type == "single_label_classification") {
    return labels == 1 ? Head::kSigmoid : Head::kSoftmax;
  }
  return InvalidArgument("INVALID_HEAD",
                         Cat("config.json has the unknown problem_type ", Quote(type),
                             ". Correct it, or choose a softmax, sigmoid or regression head."));
}

absl::StatusOr<Classifier> LoadClassifier(const checkpoint::ModelFolders& folders,
                                          const ClassifierOptions& options) {
  PITH_ASSIGN_OR_RETURN(const Checkpoint opened, OpenCheckpoint(folders));
  Classifier classifier{.config = opened.config, .has_adapter = !folders.adapter.empty()};
  const Config& config = classifier.config;
  if (config.predicts_next && options.head) {
    return InvalidArgument("INVALID_HEAD",
                           "A language model's head follows from its task. Leave the head out.");
  }
  PITH_ASSIGN_OR_RETURN(const Backends backends,
                        LoadBackends(config, *opened.file, options.backend));
  classifier.packed = backends.packed;
  classifier.gradients = backends.gradients;
  if (!config.predicts_next) {
    PITH_ASSIGN_OR_RETURN(classifier.head,
                          ChooseHead(config, classifier.packed.labels, options.head));
    classifier.labels = config.LabelNames(classifier.packed.labels);
  }
  PITH_ASSIGN_OR_RETURN(classifier.tokenizer, LoadTokenizer(folders, config, options.read_markers));
  classifier.vocabulary_hash = HashVocabulary(*classifier.tokenizer);
  KeepDraftIfItRanksWell(classifier);
  return classifier;
}

absl::Status CheckNoPadding(const Classifier& classifier, const text::Encoding& encoding) {
  const int id = classifier.config.first_position - 1;
  if (std::ranges::count(encoding.tokens, id, &text::Token::id) == 0) return absl::OkStatus();
  return Error(absl::StatusCode::kFailedPrecondition, "TOKENIZER_MISMATCH",
               Cat("pad_token_id in config.json is ", id, ", which is the tokenizer's ",
                   Quote(classifier.tokenizer->Piece(id)),
                   ", and the input has that token. transformers gives it no position, which Pith "
                   "cannot do. Train the model with the tokenizer's own pad_token_id."));
}

void FixHeadToken(const Config& config, text::Encoding& encoding) {
  std::vector<text::Token>& tokens = encoding.tokens;
  if (!config.causal || tokens.empty()) return;
  while (!config.predicts_next && tokens.size() > 1 && tokens.back().id == config.padding_id) {
    tokens.pop_back();
    --encoding.original_tokens;
  }
  tokens.back().fixed = true;
}

absl::StatusOr<schedule::Sequence> MakeSequence(const Config& config,
                                                const text::Tokenizer& tokenizer,
                                                const text::Encoding& encoding,
                                                std::span<const text::Unit> units,
                                                schedule::Replace replace) {
  const auto mismatch = [](std::string_view message) {
    return Error(absl::StatusCode::kFailedPrecondition, "TOKENIZER_MISMATCH", message);
  };
  if (config.causal && encoding.tokens.empty()) {
    return InvalidArgument("INPUT_EMPTY",
                           "The input has no token for the model to read. Put text in input.text.");
  }
  if (!config.causal && (encoding.tokens.empty() || encoding.tokens.front().range)) {
    return mismatch(
        "The model's tokenizer puts no special token first, but its head reads one. Save the "
        "model with the tokenizer that it was trained with.");
  }
  schedule::Sequence sequence{.replace = replace,
                              .mask_id = tokenizer.mask_id().value_or(config.vocabulary),
                              .causal = config.causal};
  if (replace == schedule::Replace::kMaskToken && sequence.mask_id >= config.vocabulary) {
    return mismatch(
        "REPLACE_MASK_TOKEN needs a mask token, but the model has no mask token. Choose another "
        "Replace function.");
  }
  for (const text::Token& token : encoding.tokens) {
    if (token.id >= config.vocabulary) {
      return mismatch(Cat("The input has a token that the tokenizer knows but the model, with its ",
                          config.vocabulary,
                          " embeddings, does not. Save the model with the tokenizer that it was "
                          "trained with."));
    }
    if (config.type_vocabulary > 0 && token.type_id >= config.type_vocabulary) {
      return mismatch(
          "The model has no embedding for a second segment. Send one text, without text_pair.");
    }
    sequence.tokens.push_back({.id = token.id, .type_id = config.causal ? 0 : token.type_id});
  }
  for (int unit = 0; unit < std::ssize(units); ++unit) {
    for (int token = units[unit].first_token; token < units[unit].end_token; ++token) {
      sequence.tokens[token].unit = unit;
    }
  }
  return sequence;
}

}  // namespace pith::model
