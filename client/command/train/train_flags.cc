#include <absl/strings/str_cat.h>

#include "client/command/flags/shared_flags.h"
#include "client/command/records/fields.h"
#include "client/command/train/train.h"

namespace pith::cli {
namespace {

constexpr char kTrainFooter[] = R"(Examples:
  pith train --base sentence-transformers/all-MiniLM-L6-v2 --data reviews.csv --output reviews
  pith train --base nli --data pairs.tsv --text_field premise --pair_field hypothesis \
      --output nli2 --protect pair --epochs 2 --detach
  pith train --base reviews --data more.csv --output reviews --min_score 0.9

Ctrl-C stops watching; the job goes on.)";

constexpr char kTrainableFunctions[] = "attention_mask, mask_token, slice_out, zero_vector";

v1::Replace ChooseTrainable(const std::string& name) {
  const absl::StatusOr<int> replace = ParseEnum(v1::Replace_descriptor(), name);
  if (replace.ok() && *replace != v1::REPLACE_MARGINALIZE)
    return static_cast<v1::Replace>(*replace);
  throw BadValue{absl::StrCat("\"", name, "\" is not one of: ", kTrainableFunctions, ".")};
}

void AddJobFlags(Section job, Options& options) {
  v1::TrainRequest& request = options.train.request;
  job.Value("--base", "MODEL", "Required: a loaded model, a Hub id or a folder on the server",
            [&](const auto& value) { request.set_base_model(value); })
      .Required();
  job.Value("--output", "NAME", "Required: the name to serve the result under",
            [&](const auto& value) { request.set_output_model(value); })
      .Required();
  const Flag store_only =
      job.Switch("--store_only", "Store the result as a new version, but do not serve it",
                 [&] { request.set_store_only(true); });
  job.Value("--min_score", "X",
            "Or serve it only if its validation score, by --selection, is at least this",
            [&](const auto& value) { request.set_min_score(Must(ParseNumber(value))); })
      .Excludes(store_only);
  job.Switch("--detach", "Print the job's id instead of watching it",
             [&] { options.train.detach = true; });
  job.Value("--request_id", "ID", "Running again with this id finds the same job",
            [&](const auto& value) { request.set_request_id(value); });
}

void AddDataFlags(Section data, Options& options) {
  v1::TrainRequest& request = options.train.request;
  const Flag file =
      data.Value("--data", "FILE", "JSON, CSV or TSV to learn from, or - for standard input",
                 [&](const auto& value) { options.input = value; });
  data.Value("--dataset", "ID", "Or an upload that `pith datasets` lists",
             [&](const auto& value) { request.set_train_dataset(value); })
      .Excludes(file);
  const Flag validation =
      data.Value("--validation", "FILE", "The examples that pick the best epoch",
                 [&](const auto& value) { options.train.validation = value; });
  const Flag stored = data.Value("--validation_dataset", "ID", "Or an upload of them",
                                 [&](const auto& value) { request.set_validation_dataset(value); })
                          .Excludes(validation);
  data.Value("--validation_fraction", "F",
             "Or the share to hold out. Default: 0.1, at most 2000 examples",
             [&](const auto& value) { request.set_validation_fraction(Must(ParseNumber(value))); })
      .Excludes(validation)
      .Excludes(stored);
  data.Switch("--truncate", "Cut inputs that are too long for the model, instead of failing", [&] {
    if (!request.has_max_tokens()) request.set_max_tokens(0);
  });
  data.Value("--max_tokens", "N", "Cut inputs to this many tokens", [&](const auto& value) {
    request.set_max_tokens(Must(ParseInteger(value, 1, kMaxInt)));
  });
}

void AddRecipeFlags(Section recipe, v1::TrainRequest& request) {
  recipe.Value("--recipe", "NAME", Choices<v1::Recipe>() + ". Default: counterfactual",
               [&](const auto& value) { request.set_recipe(Choose<v1::Recipe>(value)); });
  recipe.Value("--replace", "NAME", absl::StrCat(kTrainableFunctions, ". Default: attention_mask"),
               [&](const auto& value) { request.set_replace(ChooseTrainable(value)); });
  recipe.Value("--unit", "NAME", Choices<v1::Unit>() + ". Default: word",
               [&](const auto& value) { request.set_unit(Choose<v1::Unit>(value)); });
  recipe.List("--protect", "PART", "Never mask: text or pair", [&](const std::string& part) {
    if (part != "text" && part != "pair")
      throw BadValue{absl::StrCat("\"", part, "\" is not one of: text, pair.")};
    request.add_protected_segments(part == "text" ? 0 : 1);
  });
}

void AddLabelFlags(Section labels, Options& options) {
  v1::TrainRequest& request = options.train.request;
  labels.Value(
      "--head", "NAME",
      "softmax, sigmoid, regression, which learns scores. Default: by the labels and the base",
      [&](const auto& value) { request.set_head(Choose<v1::Head>(value)); });
  AddListedLabelsFlag(labels, "The model's labels, in order. Default: the base's or the data's",
                      options.labels);
  const Flag weights = labels.List(
      "--class_weights", "LABEL=W", "Weights in the loss. Default: 1 each",
      [&](const std::string& item) {
        const std::size_t equals = item.rfind('=');
        if (equals == std::string::npos)
          throw BadValue{absl::StrCat("\"", item, "\" is not a weight such as spam=2.5.")};
        (*request.mutable_class_weights())[Trim(item.substr(0, equals))] =
            Must(ParseNumber(item.substr(equals + 1)));
      });
  labels
      .Switch("--balance_classes", "Weigh each label by how rare it is",
              [&] { request.set_balance_classes(true); })
      .Excludes(weights);
  labels.Value(
      "--selection", "NAME",
      "What picks the best epoch: " + Choices<v1::Selection>() + ". Default: by the labels' skew",
      [&](const auto& value) { request.set_selection(Choose<v1::Selection>(value)); });
}

void AddOptimiserFlags(Section optimiser, v1::TrainRequest& request) {
  optimiser.Value("--epochs", "N", "Default: 3, or more for little data", [&](const auto& value) {
    request.set_epochs(Must(ParseInteger(value, 1, kMaxInt)));
  });
  optimiser.Value(
      "--batch_size", "N", "Default: 32, or 16 for little data",
      [&](const auto& value) { request.set_batch_size(Must(ParseInteger(value, 1, kMaxInt))); });
  optimiser.Value("--learning_rate", "X", "AdamW's peak rate. Default: by the model's width",
                  [&](const auto& value) { request.set_learning_rate(Must(ParseNumber(value))); });
  optimiser.Value(
      "--warmup_fraction", "F", "The share of steps over which the rate rises. Default: 0.1",
      [&](const auto& value) { request.set_warmup_fraction(Must(ParseNumber(value))); });
  optimiser.Value("--weight_decay", "X", "Default: 0.01",
                  [&](const auto& value) { request.set_weight_decay(Must(ParseNumber(value))); });
  optimiser.Value(
      "--max_gradient_norm", "X", "Clip gradients to this; 0 for never. Default: 1",
      [&](const auto& value) { request.set_max_gradient_norm(Must(ParseNumber(value))); });
  optimiser.Value("--dropout", "P", "Default: 0.1",
                  [&](const auto& value) { request.set_dropout(Must(ParseNumber(value))); });
  optimiser.Value("--seed", "N", "Fixes the random choices. Default: 0",
                  [&](const auto& value) { request.set_seed(Must(ParseSeed(value))); });
}

}  // namespace

void AddTrainCommand(CLI::App& app, Options& options) {
  CLI::App& train = AddCommand(app, options, Command::kTrain, "train",
                               "Fine-tune a classifier and serve it", kTrainFooter);
  AddJobFlags({train, "Job"}, options);
  AddDataFlags({train, "Examples"}, options);
  AddExampleFlags({train, "Files"}, options);
  AddRecipeFlags({train, "Counterfactuals"}, options.train.request);
  AddLabelFlags({train, "Labels"}, options);
  AddOptimiserFlags({train, "Optimiser"}, options.train.request);
}

}  // namespace pith::cli
