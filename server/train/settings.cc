#include "server/train/settings.h"

#include <algorithm>
#include <vector>

#include "core/base/error.h"
#include "core/train/sampling.h"
#include "server/request/enums.h"
#include "server/request/request_fields.h"
#include "server/train/labels.h"

namespace pith::server {
namespace {

absl::Status CheckNumbers(const v1::TrainRequest& request) {
  struct Range {
    std::string_view field;
    bool given;
    double value, low, high;
  };
  const Range ranges[] = {
      {"validation_fraction", request.has_validation_fraction(), request.validation_fraction(),
       0.001, 0.5},
      {"epochs", request.has_epochs(), static_cast<double>(request.epochs()), 1, 1000},
      {"batch_size", request.has_batch_size(), static_cast<double>(request.batch_size()), 1, 4096},
      {"learning_rate", request.has_learning_rate(), request.learning_rate(), 1e-9, 1},
      {"warmup_fraction", request.has_warmup_fraction(), request.warmup_fraction(), 0, 1},
      {"weight_decay", request.has_weight_decay(), request.weight_decay(), 0, 1},
      {"max_gradient_norm", request.has_max_gradient_norm(), request.max_gradient_norm(), 0, 1e6},
      {"dropout", request.has_dropout(), request.dropout(), 0, 0.9},
      {"min_score", request.has_min_score(), request.min_score(), 0, 1}};
  for (const Range& range : ranges) {
    if (range.given)
      PITH_RETURN_IF_ERROR(CheckRange(range.field, range.value, range.low, range.high));
  }
  PITH_RETURN_IF_ERROR(CheckCount("protected_segments", request.protected_segments_size(), 2));
  for (const int segment : request.protected_segments())
    PITH_RETURN_IF_ERROR(CheckRange("protected_segments", segment, 0, 1));
  for (const auto& [label, weight] : request.class_weights()) {
    PITH_RETURN_IF_ERROR(CheckRange(Cat("class_weights[", Quote(label), "]"), weight, 1e-6, 1e6));
  }
  return absl::OkStatus();
}

absl::Status ChooseClassWeights(const v1::TrainRequest& request, const std::vector<int>& counts,
                                double examples, v1::TrainSettings& settings) {
  const auto& labels = settings.labels();
  const auto present = static_cast<double>(counts.size() - std::ranges::count(counts, 0));
  for (const int count : counts) {
    double weight = 1;
    if (request.balance_classes() && count > 0 && count < examples) {
      weight = settings.head() == v1::HEAD_SIGMOID ? (examples - count) / count
                                                   : examples / (present * count);
    }
    settings.add_class_weights(weight);
  }
  for (const auto& [label, weight] : request.class_weights()) {
    auto found = std::ranges::find(labels, label);
    if (found == labels.end()) found = std::ranges::find(labels, OtherSpelling(label));
    if (found == labels.end()) {
      return InvalidArgument("UNKNOWN_LABEL",
                             Cat("class_weights names ", Quote(label),
                                 ". Use only the model's labels: ", QuoteList(labels), "."),
                             {{"label", label}});
    }
    settings.set_class_weights(static_cast<int>(found - labels.begin()), weight);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::TrainSettings> ReadSettings(const v1::TrainRequest& request) {
  PITH_RETURN_IF_ERROR(CheckNumbers(request));
  PITH_RETURN_IF_ERROR(CheckEnum("recipe", request.recipe()));
  PITH_RETURN_IF_ERROR(CheckEnum("selection", request.selection()));
  PITH_RETURN_IF_ERROR(CheckChosenHead(request.head()));
  if (request.balance_classes() && !request.class_weights().empty()) {
    return ConflictingFields("class_weights", "balance_classes");
  }
  if (request.store_only() && request.has_min_score())
    return ConflictingFields("store_only", "min_score");
  PITH_ASSIGN_OR_RETURN(const v1::Replace replace,
                        ReadReplace(request.replace(), v1::REPLACE_ATTENTION_MASK));
  if (replace == v1::REPLACE_MARGINALIZE) {
    return InvalidArgument("REPLACE_NOT_TRAINABLE",
                           "Train cannot use REPLACE_MARGINALIZE, whose completions are ordinary "
                           "text already. Choose another Replace function.");
  }
  PITH_ASSIGN_OR_RETURN(const v1::Unit unit, ReadUnit(request.unit()));

  v1::TrainSettings settings;
  settings.set_base_model(request.base_model());
  settings.set_output_model(request.output_model());
  settings.set_recipe(request.recipe() == v1::RECIPE_UNSPECIFIED ? v1::RECIPE_COUNTERFACTUAL
                                                                 : request.recipe());
  settings.set_replace(replace);
  settings.set_unit(unit);
  *settings.mutable_protected_segments() = request.protected_segments();
  settings.set_warmup_fraction(request.has_warmup_fraction() ? request.warmup_fraction() : 0.1);
  settings.set_weight_decay(request.has_weight_decay() ? request.weight_decay() : 0.01);
  settings.set_max_gradient_norm(request.has_max_gradient_norm() ? request.max_gradient_norm() : 1);
  settings.set_dropout(request.has_dropout() ? request.dropout() : 0.1);
  settings.set_seed(request.seed());
  settings.set_store_only(request.store_only());
  if (request.has_min_score()) settings.set_min_score(request.min_score());
  return settings;
}

absl::Status FitToModel(const v1::TrainRequest& request, const model::Config& config,
                        v1::TrainSettings& settings) {
  settings.set_max_tokens(request.max_tokens() == 0 ? config.max_tokens() : request.max_tokens());
  PITH_RETURN_IF_ERROR(
      CheckRange("max_tokens", settings.max_tokens(), kFewestTokens, config.max_tokens()));
  if (config.causal && !request.has_dropout()) settings.set_dropout(0);  // As they are pretrained.
  // Wider models diverge at rates that narrow ones need.
  const double rate = config.hidden <= 512 ? 1e-4 : (config.hidden <= 768 ? 3e-5 : 1e-5);
  settings.set_learning_rate(request.has_learning_rate() ? request.learning_rate() : rate);
  return absl::OkStatus();
}

absl::Status FitToData(const v1::TrainRequest& request, std::span<const train::Example> examples,
                       v1::TrainSettings& settings) {
  // What small data lacks is steps, so it gets smaller batches and more epochs.
  constexpr int kWantedSteps = 500;
  settings.set_train_examples(std::ssize(examples));
  settings.set_batch_size(request.has_batch_size() ? request.batch_size()
                                                   : (examples.size() < 2000 ? 16 : 32));
  const int steps = train::StepsPerEpoch(examples.size(), settings.batch_size());
  settings.set_epochs(request.has_epochs() ? request.epochs()
                                           : std::clamp((kWantedSteps + steps - 1) / steps, 3, 20));

  std::vector<int> counts(settings.labels_size(), 0);
  for (const train::Example& example : examples) {
    for (const int label : example.labels) ++counts[label];
  }
  const auto [rarest, commonest] = std::ranges::minmax(counts);
  v1::Selection suited = commonest >= 3 * rarest ? v1::SELECTION_MACRO_F1 : v1::SELECTION_ACCURACY;
  if (settings.head() == v1::HEAD_REGRESSION) suited = v1::SELECTION_MEAN_SQUARED_ERROR;
  settings.set_selection(request.selection() == v1::SELECTION_UNSPECIFIED ? suited
                                                                          : request.selection());
  return ChooseClassWeights(request, counts, static_cast<double>(examples.size()), settings);
}

train::Options ToOptions(const v1::TrainSettings& settings) {
  train::Recipe recipe = train::Recipe::kCounterfactual;
  if (settings.recipe() == v1::RECIPE_STANDARD) recipe = train::Recipe::kStandard;
  if (settings.recipe() == v1::RECIPE_COUNTERFACTUAL_FULL_RANGE)
    recipe = train::Recipe::kCounterfactualFullRange;
  train::Selection selection = train::Selection::kAccuracy;
  if (settings.selection() == v1::SELECTION_MACRO_F1) selection = train::Selection::kMacroF1;
  if (settings.selection() == v1::SELECTION_MEAN_SQUARED_ERROR)
    selection = train::Selection::kMeanSquaredError;
  return {.recipe = recipe,
          .selection = selection,
          .class_weights = {settings.class_weights().begin(), settings.class_weights().end()},
          .head = FromProto(settings.head()),
          .reuse_head = settings.reuses_head(),
          .epochs = settings.epochs(),
          .batch_size = settings.batch_size(),
          .learning_rate = settings.learning_rate(),
          .warmup_fraction = settings.warmup_fraction(),
          .weight_decay = settings.weight_decay(),
          .max_gradient_norm = settings.max_gradient_norm(),
          .dropout = settings.dropout(),
          .seed = settings.seed()};
}

}  // namespace pith::server
