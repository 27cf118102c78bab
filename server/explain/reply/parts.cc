#include "server/explain/reply/parts.h"

#include <algorithm>

#include "core/base/strings.h"
#include "core/text/unicode/unicode.h"
#include "server/rpc/times.h"

namespace pith::server {
namespace {

bool HasLetterOrDigit(const InputText& input, const text::Range& range) {
  const std::string_view segment = input.segment(range.segment);
  return std::ranges::any_of(
      text::DecodeUtf8(segment.substr(range.begin, range.end - range.begin)),
      [](const text::Char& c) { return text::IsLetter(c.code) || text::IsNumber(c.code); });
}

void WarnOfFixedWords(const PreparedInput& input,
                      google::protobuf::RepeatedPtrField<v1::Warning>& warnings) {
  const std::vector<text::Token>& tokens = input.encoding.tokens;
  const auto fixed = std::ranges::find_if(tokens, [&](const text::Token& token) {
    return token.fixed && token.range && HasLetterOrDigit(input.text, *token.range);
  });
  if (fixed == tokens.end()) return;
  AddWarning(
      "WORD_ALWAYS_KEPT",
      input.model->classifier.config.causal && std::next(fixed) == tokens.end()
          ? "The model's answer is read at the input's last token, so the last word is never "
            "removed and cannot be in an explanation. End the text with punctuation, or use "
            "a task whose template goes on after it."
          : "A word at one end of the text shares a token with the template, so it is never "
            "removed and cannot be in an explanation. Put a space or a line break between "
            "the placeholder and the rest of the template.",
      warnings);
}

}  // namespace

v1::Prediction MakePrediction(const Subject& subject, std::optional<double> threshold,
                              std::span<const float> logits) {
  const int predicted = explain::PredictedLabel(logits);
  const std::vector<double> probabilities = explain::Probabilities(subject.head(), logits);
  v1::Prediction prediction;
  prediction.set_label(subject.labels()[predicted]);
  prediction.set_probability(probabilities[predicted]);
  for (int label = 0; label < std::ssize(logits); ++label) {
    v1::ClassScore& score = *prediction.add_classes();
    score.set_label(subject.labels()[label]);
    score.set_index(label);
    score.set_probability(probabilities[label]);
    score.set_logit(logits[label]);
    score.set_selected(threshold ? probabilities[label] >= *threshold : label == predicted);
  }
  return prediction;
}

void AddUnits(const PreparedInput& input, google::protobuf::RepeatedPtrField<v1::Span>& units) {
  for (const text::Unit& unit : input.units) *units.Add() = input.text.ToSpan(unit.range);
}

void AddWarning(std::string_view reason, std::string message,
                google::protobuf::RepeatedPtrField<v1::Warning>& warnings) {
  v1::Warning& warning = *warnings.Add();
  warning.set_reason(std::string(reason));
  warning.set_message(std::move(message));
}

void AddWarnings(const PreparedInput& input, v1::Replace replace,
                 google::protobuf::RepeatedPtrField<v1::Warning>& warnings) {
  WarnOfFixedWords(input, warnings);
  // A language model's completions are ordinary text, and Train cannot make them.
  if (input.model->TrainedWith(replace) || replace == v1::REPLACE_MARGINALIZE) return;
  AddWarning(
      "NOT_COUNTERFACTUALLY_TRAINED",
      Cat("Model ", Quote(input.model->name),
          " is not known to have had Counterfactual Training with ", v1::Replace_Name(replace),
          ", so scores partly measure its reaction to unfamiliar input. ",
          input.model->TrainedWith(input.model->default_replace())
              ? "Leave replace unset to use its own."
              : "Train can make a model that has."),
      warnings);
}

void AddReadingWarnings(const PreparedInput& input,
                        google::protobuf::RepeatedPtrField<v1::Warning>& warnings) {
  const ServedModel& served = *input.model;
  const text::Encoding& encoding = input.encoding;
  const text::Tokenizer& tokenizer = *served.classifier.tokenizer;
  if (std::ssize(encoding.tokens) > served.stated_max_tokens && !input.awaits_window()) {
    AddWarning("LONGER_THAN_STATED_LIMIT",
               Cat("Model ", Quote(served.name), " read ", encoding.tokens.size(),
                   " tokens but is meant for at most ", served.stated_max_tokens,
                   ". Ask to truncate, without a limit of your own, to cut the input there as "
                   "transformers does."),
               warnings);
  }
  if (encoding.split_marker) {
    AddWarning("MARKER_READ_AS_TEXT",
               Cat("The marker ", Quote(tokenizer.Piece(*encoding.split_marker)),
                   " was read as plain text, where transformers reads one token. To do the same, "
                   "load the model with --markers."),
               warnings);
  }
  if (encoding.split_special) {
    AddWarning("SPECIAL_TOKEN_READ_AS_TEXT",
               Cat("The special token ", Quote(tokenizer.Piece(*encoding.split_special)),
                   " was read as plain text, where transformers reads one token. ",
                   input.task || served.classifier.config.causal
                       ? "Only a task's template can hold one."
                       : "If it separates two segments, send the second as text_pair."),
               warnings);
  }
  if (input.task) warnings.Add(input.task->warnings.begin(), input.task->warnings.end());
}

std::int64_t PassesOf(const schedule::Usage& usage) {
  return std::max<std::int64_t>(usage.rows - 1, 0) + usage.backward_rows;
}

schedule::Usage WithWindows(const PreparedInput& input, schedule::Usage usage) {
  usage.computed_tokens += input.window_usage.computed_tokens;
  usage.rounds += input.window_usage.rounds;
  usage.queue_time += input.window_usage.queue_time;
  usage.compute_time += input.window_usage.compute_time;
  return usage;
}

v1::Usage MakeUsage(const PreparedInput& input, const schedule::Usage& usage,
                    std::int64_t evaluations) {
  v1::Usage result;
  result.set_evaluations(evaluations);
  result.set_passes(PassesOf(usage));
  result.set_backward_passes(usage.backward_rows);
  result.set_draft_passes(usage.draft_rows);
  result.set_rounds(usage.rounds);
  result.set_language_model_passes(usage.language_model_rows);
  result.set_input_tokens(static_cast<int>(input.encoding.tokens.size()));
  result.set_units(input.unit_count());
  result.set_computed_tokens(usage.computed_tokens);
  result.set_skipped_tokens(usage.skipped_tokens);
  *result.mutable_queue_time() = ToProto(usage.queue_time);
  *result.mutable_compute_time() = ToProto(usage.compute_time);
  return result;
}

v1::Truncation MakeTruncation(const PreparedInput& input) {
  v1::Truncation truncation;
  truncation.set_original_tokens(input.encoding.original_tokens);
  truncation.set_kept_tokens(static_cast<int>(input.encoding.tokens.size()));
  for (const text::Range& range : input.encoding.dropped) {
    v1::Span& span = *truncation.add_dropped() = input.text.ToSpan(range);
    span.clear_text();
  }
  return truncation;
}

v1::Windows MakeWindows(const PreparedInput& input) {
  v1::Windows message;
  for (std::size_t index = 0; index < input.windows.size(); ++index) {
    v1::Window& window = *message.add_windows();
    v1::Span& span = *window.mutable_span() = input.text.ToSpan(input.windows[index].range);
    span.clear_text();
    if (index < input.window_probabilities.size())
      window.set_probability(input.window_probabilities[index]);
  }
  if (input.window) message.set_chosen(*input.window);
  return message;
}

}  // namespace pith::server
