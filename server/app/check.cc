#include "server/app/check.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/checkpoint/stored_weights.h"
#include "core/schedule/batch_builder.h"

namespace pith::server {
namespace {

constexpr std::string_view kSample = "This is a good film.";

std::string Line(const char* name, std::string_view value) {
  constexpr std::size_t kMaxBytes = 1000;
  return absl::StrFormat("%-12s%s\n", name, Printable(value, kMaxBytes));
}

std::string DescribeShape(const model::Config& config) {
  return Cat(config.layers, " layers, hidden size ", config.hidden, ", ", config.heads,
             " attention heads",
             config.key_group > 1 ? Cat(" (", config.key_heads(), " of keys)") : "",
             ", feed-forward size ", config.intermediate, ", vocabulary ", config.vocabulary);
}

const char* HeadName(explain::Head head) {
  if (head == explain::Head::kSoftmax) return "softmax";
  return head == explain::Head::kSigmoid ? "sigmoid" : "regression";
}

// Whole lines.
std::string DescribeHead(const model::Classifier& classifier) {
  if (classifier.config.predicts_next) {
    return Line("Head", "a language model's, so its labels come from a task");
  }
  return Cat(Line("Labels", Cat(classifier.labels.size(), ": ", QuoteList(classifier.labels))),
             Line("Head", HeadName(classifier.head)));
}

std::string DescribeTokenizer(const ServedModel& model) {
  const text::Tokenizer& tokenizer = *model.classifier.tokenizer;
  const std::vector<std::int32_t> ids = tokenizer.OrdinaryIds();
  const int vocabulary = model.classifier.config.vocabulary;
  const auto unknown = std::ranges::count_if(ids, [&](int id) { return id >= vocabulary; });
  return Cat(IsFile(model.files.folders().tokenizer / "tokenizer.json") ? "tokenizer.json"
                                                                        : "vocabulary files",
             ", ", ids.size(), " ordinary pieces",
             unknown > 0 ? Cat(" (the model has no embedding for ", unknown, " of them)") : "",
             tokenizer.mask_id()
                 ? Cat(", mask token ", Quote(tokenizer.Piece(*tokenizer.mask_id())))
                 : ", no mask token");
}

std::string DescribeLimits(const ServedModel& model) {
  const int positions = model.classifier.config.max_tokens();
  if (model.stated_max_tokens == positions) return Cat(positions);
  return Cat(positions, ", but meant for ", model.stated_max_tokens, " and truncated there");
}

// Whole lines.
std::string DescribeTraits(const text::TokenizerTraits& traits) {
  std::string lines;
  if (!traits.markers.empty()) {
    lines = Line("Markers", Cat(QuoteList(traits.markers),
                                traits.reads_markers ? "" : ": plain text without --markers"));
  }
  for (const std::string& note : traits.notes) lines += Line("Note", note);
  return lines;
}

std::string DescribeWeights(const checkpoint::StoredWeights& weights) {
  std::map<std::string, double> bytes_by_dtype;
  for (const auto& [name, tensor] : weights.tensors()) bytes_by_dtype[tensor.dtype] += tensor.bytes;
  std::string text = Cat(weights.form().file,
                         weights.form().sharded ? Cat(", ", weights.shard_count(), " shards") : "",
                         ", ", weights.tensors().size(), " tensors");
  for (const auto& [dtype, bytes] : bytes_by_dtype) {
    text += Cat(", ", FormatBytes(bytes), " of ", dtype);
  }
  return text;
}

std::string DescribeDraft(const model::LoadedBackend& packed) {
  if (packed.draft == nullptr) return "none";
  return absl::StrFormat("int8 on %s, rank correlation %.3f with float32 on trial masks",
                         packed.draft_kernels, packed.draft_rank_correlation);
}

absl::StatusOr<std::string> RunSample(const ServedModel& served) {
  const model::Classifier& classifier = served.classifier;
  const text::Tokenizer& tokenizer = *classifier.tokenizer;
  PITH_ASSIGN_OR_RETURN(text::Encoding encoding,
                        tokenizer.Encode(kSample, "", classifier.config.max_tokens()));
  // A language model scores the sample's last token.
  std::vector<std::vector<std::int32_t>> next;
  if (classifier.config.predicts_next && encoding.tokens.size() > 1) {
    next = {{encoding.tokens.back().id}};
    encoding.tokens.pop_back();
  }
  model::FixHeadToken(classifier.config, encoding);
  if (!served.training) PITH_RETURN_IF_ERROR(model::CheckNoPadding(classifier, encoding));
  const std::vector<text::Unit> units =
      text::SplitIntoUnits(kSample, "", encoding, text::Granularity::kWord, {});
  PITH_ASSIGN_OR_RETURN(schedule::Sequence sequence,
                        model::MakeSequence(classifier.config, tokenizer, encoding, units,
                                            schedule::Replace::kAttentionMask));
  if (!next.empty()) sequence.continuations = std::make_shared<schedule::Continuations>(next);
  const explain::Mask whole = explain::Mask::All(sequence.units());
  const int length = sequence.size();
  const schedule::Slice slice = {&sequence, {&whole, 1}, {&length, 1}};
  PITH_ASSIGN_OR_RETURN(const explain::Logits logits, classifier.packed.backend->Forward(
                                                          schedule::BuildBatch({&slice, 1}).batch));
  if (!std::ranges::all_of(logits.values, [](float logit) { return std::isfinite(logit); })) {
    return absl::DataLossError(
        "Its output is not finite. On a GPU, try --precision float32; otherwise its weights are "
        "damaged.");
  }

  std::vector<std::string> pieces;
  pieces.reserve(encoding.tokens.size());
  for (const text::Token& token : encoding.tokens) pieces.emplace_back(tokenizer.Piece(token.id));
  std::string read =
      Cat(Line("Sample", Quote(kSample)), Line("Tokens", absl::StrJoin(pieces, " ")));
  if (classifier.config.predicts_next) {
    if (next.empty()) return read;
    return Cat(read, Line("Next token", Cat(Quote(tokenizer.Piece(next[0][0])), " ",
                                            std::exp(logits.values[0]))));
  }
  const int label = explain::PredictedLabel(logits.values);
  const double score = explain::Probabilities(classifier.head, logits.values)[label];
  return Cat(read, Line("Logits", absl::StrJoin(logits.values, " ")),
             Line("Prediction", Cat(Quote(classifier.labels[label]), " ", score)));
}

absl::StatusOr<std::string> Inspect(const std::string& source, const ModelLoader& loader) {
  PITH_ASSIGN_OR_RETURN(const hub::Snapshot snapshot, loader.FetchForOperator(source));
  PITH_ASSIGN_OR_RETURN(const ServedModel model, loader.Load(snapshot));
  PITH_ASSIGN_OR_RETURN(const auto weights, checkpoint::OpenWeights(snapshot.folders().weights));
  const model::Classifier& classifier = model.classifier;
  PITH_ASSIGN_OR_RETURN(const std::string sample, RunSample(model));
  return Cat(
      Line("Source", source), Line("Version", model.version),
      Line("Family", classifier.config.family->model_type),
      Line("Shape", DescribeShape(classifier.config)),
      Line("Parameters", Cat(classifier.packed.parameters)), DescribeHead(classifier),
      Line("Max tokens", DescribeLimits(model)), Line("Tokenizer", DescribeTokenizer(model)),
      DescribeTraits(classifier.tokenizer->traits()), Line("Weights", DescribeWeights(*weights)),
      classifier.has_adapter ? Line("Adapter", Cat("LoRA, merged into the weights in ",
                                                   snapshot.folders().weights.string()))
                             : "",
      Line("Device", Cat(loader.device().name(), ", ", DescribeBackend(classifier.packed))),
      Line("Draft", DescribeDraft(classifier.packed)), sample, "This model can be served.\n");
}

}  // namespace

absl::StatusOr<std::string> CheckModel(const std::string& source, const DeviceOptions& options) {
  PITH_ASSIGN_OR_RETURN(const model::BackendOptions backend, PrepareBackend(options));
  absl::StatusOr<std::string> report = Inspect(source, ModelLoader(backend, {}));
  if (report.ok()) return report;
  const std::string reason = ReasonOf(report.status());
  return WithContext(report.status(), Cat("Cannot serve ", Quote(source),
                                          reason.empty() ? "" : Cat(" (", reason, ")")));
}

}  // namespace pith::server
