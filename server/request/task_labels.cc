#include "server/request/task_labels.h"

#include <algorithm>
#include <limits>
#include <map>
#include <optional>
#include <utility>

#include <absl/strings/match.h>

#include "core/base/error.h"
#include "core/text/prompt.h"
#include "server/rpc/limits.h"

namespace pith::server {
namespace {

using TokenIds = std::vector<std::int32_t>;

// Each label by its tokens, which no two may share.
class LabelsByTokens {
 public:
  explicit LabelsByTokens(const Task& task) : names_(task.labels) {}

  absl::Status Add(int label, const TokenIds& ids) {
    const auto [entry, is_new] = labels_.emplace(ids, label);
    if (is_new) return absl::OkStatus();
    return InvalidLabels(Cat("The labels ", Quote(names_[entry->second]), " and ",
                             Quote(names_[label]),
                             " become the same tokens, so the model cannot tell them apart. Give "
                             "them different texts."));
  }

  // A label that can never be chosen, and the label whose tokens it starts with. In this order,
  // tokens come right after any that they start with.
  std::optional<std::pair<int, int>> FindOutranked() const {
    const auto starts_with = [](const auto& shorter, const auto& longer) {
      return std::ranges::mismatch(shorter.first, longer.first).in1 == shorter.first.end();
    };
    const auto found = std::ranges::adjacent_find(labels_, starts_with);
    if (found == labels_.end()) return std::nullopt;
    return std::pair(std::next(found)->second, found->second);
  }

 private:
  const std::vector<std::string>& names_;
  std::map<TokenIds, int> labels_;
};

// Enough of a template's end to show how a label joins it.
std::string_view EndOfTemplate(const text::Template& form) {
  constexpr std::size_t kBytes = 128;
  std::string_view end = form.first.back().text;
  if (end.size() > kBytes) end.remove_prefix(end.size() - kBytes);
  while (!end.empty() && (end.front() & 0xC0) == 0x80) end.remove_prefix(1);
  return end.empty() ? "a" : end;
}

void Warn(Task& task, const std::string& reason, const std::string& message) {
  v1::Warning& warning = task.warnings.emplace_back();
  warning.set_reason(reason);
  warning.set_message(message);
}

absl::StatusOr<int> FindEntailment(const std::vector<std::string>& labels,
                                   const std::string& chosen) {
  const auto found = std::ranges::find_if(labels, [&](const std::string& label) {
    return chosen.empty() ? absl::StartsWithIgnoreCase(label, "entail") : label == chosen;
  });
  if (found != labels.end() && labels.size() > 1) return static_cast<int>(found - labels.begin());
  return InvalidArgument("NOT_AN_NLI_MODEL",
                         Cat("Zero-shot needs a model with a label for entailment",
                             chosen.empty() ? "" : Cat(", here ", Quote(chosen), ","),
                             " beside others, but this one has ", QuoteList(labels),
                             ". Use an NLI model, or name that label in task.entailment_label."));
}

}  // namespace

absl::Status InvalidLabels(std::string_view message) {
  return InvalidArgument("INVALID_LABELS", message, {{"field", "task.labels"}});
}

absl::Status TaskTooLong(std::string_view what, int tokens, int limit) {
  return InvalidArgument("TASK_TOO_LONG",
                         Cat(what, " ", tokens, " tokens but the limit is ", limit,
                             ". Shorten the task, or use fewer labels."),
                         {{"tokens", tokens}, {"max_tokens", limit}});
}

absl::Status ReadContinuations(const model::Classifier& classifier, Task& task) {
  std::vector<TokenIds> labels;
  LabelsByTokens distinct(task);
  int tokens = 0;
  std::optional<std::string> unjoined;
  for (const v1::TaskLabel& label : task.message.labels()) {
    PITH_ASSIGN_OR_RETURN(
        text::Continuation continuation,
        text::EncodeContinuation(*classifier.tokenizer, EndOfTemplate(task.form), label.text()));
    TokenIds& ids = continuation.ids;
    if (continuation.splits_token && !unjoined) unjoined = label.name();
    if (ids.empty() || std::ranges::max(ids) >= classifier.config.vocabulary) {
      return InvalidLabels(Cat("The model has no tokens for the text of the label ",
                               Quote(label.name()), ". Give it another text."));
    }
    PITH_RETURN_IF_ERROR(distinct.Add(static_cast<int>(labels.size()), ids));
    tokens += static_cast<int>(ids.size());
    labels.push_back(std::move(ids));
  }
  if (tokens > kMaxLabelTokens) return TaskTooLong("The labels take", tokens, kMaxLabelTokens);
  if (unjoined) {
    Warn(task, "LABEL_SPLITS_TOKEN",
         Cat("The end of the template and the start of the label ", Quote(*unjoined),
             " would be one token in ordinary text, so the model scores tokens that it has rarely "
             "seen together. End the template without a space, and start each label with one."));
  }
  if (const auto pair = distinct.FindOutranked(); pair && task.head == explain::Head::kSoftmax) {
    Warn(task, "LABEL_NEVER_CHOSEN",
         Cat("The tokens of the label ", Quote(task.labels[pair->first]),
             " start with all those of ", Quote(task.labels[pair->second]),
             ", so it can never be the likelier one. End each label's text, as with a full stop or "
             "the model's end token."));
  }
  task.continuations = std::make_shared<const schedule::Continuations>(labels);
  return absl::OkStatus();
}

absl::Status ReadHypotheses(const model::Classifier& classifier, Task& task) {
  const model::Config& config = classifier.config;
  schedule::ZeroShot zero_shot;
  PITH_ASSIGN_OR_RETURN(zero_shot.entailment,
                        FindEntailment(classifier.labels, task.message.entailment_label()));
  task.message.set_entailment_label(classifier.labels[zero_shot.entailment]);
  // As in transformers' pipeline.
  if (task.head == explain::Head::kSigmoid) {
    zero_shot.contradiction = zero_shot.entailment == 0 ? std::ssize(classifier.labels) - 1 : 0;
  }

  // Spaces may take no tokens, but they take time.
  if (const std::size_t bytes = task.message.template_().size() * task.labels.size();
      bytes > kMaxTaskBytes) {
    return InvalidArgument("TEXT_TOO_LARGE",
                           Cat("The hypotheses have ", bytes, " bytes but the limit is ",
                               kMaxTaskBytes, ". Shorten the template, or use fewer labels."),
                           {{"bytes", bytes}, {"max_bytes", kMaxTaskBytes}});
  }
  const std::vector<text::Part> parts = std::move(task.form.first);
  const auto form_of = [&](int label) {
    std::string hypothesis;
    for (const text::Part& part : parts) {
      hypothesis += part.segment ? task.message.labels(label).text() : part.text;
    }
    return text::Template{{{.segment = 0}}, {{hypothesis}}, task.form.add_special_tokens};
  };
  LabelsByTokens distinct(task);
  int tokens = 0;
  for (int label = 0; label < std::ssize(task.labels); ++label) {
    // A short text shows where the tokenizer lays one out.
    PITH_ASSIGN_OR_RETURN(
        text::Encoding encoding,
        classifier.tokenizer->EncodeIn(form_of(label), "a", "", std::numeric_limits<int>::max()));
    if (encoding.original_tokens > config.max_tokens()) {
      return TaskTooLong("A hypothesis and one word take", encoding.original_tokens,
                         config.max_tokens());
    }
    if (tokens += encoding.original_tokens; tokens > kMaxLabelTokens) {
      return TaskTooLong("The hypotheses take at least", tokens, kMaxLabelTokens);
    }
    model::FixHeadToken(config, encoding);
    PITH_ASSIGN_OR_RETURN(const schedule::Sequence sequence,
                          model::MakeSequence(config, *classifier.tokenizer, encoding, {},
                                              schedule::Replace::kAttentionMask));
    schedule::ZeroShot::Hypothesis& hypothesis = zero_shot.hypotheses.emplace_back();
    auto* side = &hypothesis.before;
    TokenIds ids;
    for (int index = 0; index < sequence.size(); ++index) {
      if (encoding.tokens[index].range) {
        side = &hypothesis.after;
      } else {
        ids.push_back(side->emplace_back(sequence.tokens[index]).id);
      }
    }
    if (config.causal && hypothesis.after.empty()) {
      return InvalidLabels(Cat("The hypothesis for ", Quote(task.labels[label]),
                               " does not end the model's input. Give it more text."));
    }
    PITH_RETURN_IF_ERROR(distinct.Add(label, ids));
  }
  task.form = form_of(zero_shot.Longest());
  task.zero_shot = std::make_shared<const schedule::ZeroShot>(std::move(zero_shot));
  return absl::OkStatus();
}

}  // namespace pith::server
