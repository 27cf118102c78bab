#include <algorithm>

#include <absl/strings/str_cat.h>

#include "client/command/evaluate/evaluate.h"
#include "client/command/flags/shared_flags.h"

namespace pith::cli {
namespace {

// Score takes 1000 explanations, and each mask is drawn at three sizes.
constexpr int kMaxMasks = 333;
constexpr int kLeastReplicates = 100;
constexpr int kMaxReplicates = 1'000'000;

constexpr char kMethodsFooter[] = R"(Examples:
  pith evaluate methods --data dev.jsonl --limit 100 --output methods
  pith evaluate methods --data dev.jsonl --output methods --preset paper \
      --model standard=std0,std1 --model ct=ct0,ct1 --methods parallel_local_search,lime

Run it again with the same --output to go on after an interruption, or to add to the results.)";

constexpr char kRobustnessFooter[] = R"(Example:
  pith evaluate robustness --data dev.jsonl --output robustness \
      --model standard=std0,std1 --model ct=ct0,ct1 --own_replace --marginalize_limit 50

Run it again with the same --output to go on after an interruption, or to add to the results.)";

template <typename T>
void AddOnce(std::vector<T>& list, const T& value, const std::string& typed) {
  if (std::ranges::count(list, value) > 0) {
    throw BadValue{absl::StrCat("\"", typed, "\" is listed twice. Remove one.")};
  }
  list.push_back(value);
}

void AddModels(const std::string& value, std::vector<ModelGroup>& groups) {
  const std::size_t equals = value.find('=');
  const bool grouped = equals != std::string::npos;
  for (const std::string& model : Items(grouped ? value.substr(equals + 1) : value)) {
    const std::string name = grouped ? value.substr(0, equals) : model;
    if (name.empty() || model.empty()) {
      throw BadValue{absl::StrCat("\"", value, "\" is not NAME or GROUP=NAME1,NAME2.")};
    }
    auto group = std::ranges::find(groups, name, &ModelGroup::name);
    if (group == groups.end()) group = groups.insert(group, ModelGroup{name});
    AddOnce(group->models, model, model);
  }
}

// A preset stands where a method can.
std::string MethodNames() { return Choices<v1::Method>() + ", " + Choices<v1::Preset>(); }

MethodChoice ChooseMethod(const std::string& item) {
  const std::size_t at = item.find('@');
  const std::string name = item.substr(0, at);
  MethodChoice choice;
  if (const auto preset = ParseEnum(v1::Preset_descriptor(), name); preset.ok()) {
    choice.preset = static_cast<v1::Preset>(*preset);
  } else if (const auto method = ParseEnum(v1::Method_descriptor(), name); method.ok()) {
    choice.method = static_cast<v1::Method>(*method);
  } else {
    throw BadValue{absl::StrCat("\"", name, "\" is not one of: ", MethodNames(), ".")};
  }
  if (at != std::string::npos) choice.budget = Must(ParseInteger(item.substr(at + 1), 1, kMaxInt));
  return choice;
}

void AddStudyFlags(CLI::App& app, Options& options) {
  EvaluateFlags& flags = options.evaluate;
  Section study(app, "Experiment");
  AddDataAndOutputFlags(study, options);
  study.Value("--model", "[GROUP=]NAME,...", "Models, or one recipe's seeds as a group. Repeatable",
              [&](const auto& value) { AddModels(value, flags.groups); });
  study.Value("--preset", "paper", "The paper's units, truncation, Replace function and budgets",
              [&](const std::string& value) {
                if (value != "paper") throw BadValue{absl::StrCat("\"", value, "\" is not paper.")};
                flags.paper = true;
              });
  AddSeedFlag(study, options.request);
  study.Value("--replicates", "N", "Of the bootstrap. Default: 100000", [&](const auto& value) {
    flags.replicates = Must(ParseInteger(value, kLeastReplicates, kMaxReplicates));
  });
  AddConcurrencyFlag(study, options);
}

void AddMethodsFlags(CLI::App& app, Options& options) {
  EvaluateFlags& flags = options.evaluate;
  v1::ExplainRequest& request = options.request;
  Section methods(app, "Methods");
  methods.List("--methods", "NAME[@BUDGET]",
               MethodNames() + ". The first is tested against the rest. Default: the paper's",
               [&](const auto& item) { AddOnce(flags.methods, ChooseMethod(item), item); });
  AddFieldFlag(methods, "--importances_field", "other tools' importances, by tool, to compare too",
               flags.importances);
  AddBudgetFlag(methods, request);
  methods.Value(
      "--exhaustive_budget", "N", "That of exhaustive_search. Default: --budget",
      [&](const auto& value) { flags.exhaustive_budget = Must(ParseInteger(value, 1, kMaxInt)); });
  AddEarlyStoppingFlags(methods, request);
  AddSizeFlags(methods, "Sizes as shares of the text. Default: 0.05,0.1,0.2,0.5", request);
  AddReplaceFlag(methods, request);
  AddMarginalizeFlags(methods, request);
  AddPredictionFlags(methods, request);
}

void AddRobustnessFlags(CLI::App& app, Options& options) {
  EvaluateFlags& flags = options.evaluate;
  Section masks(app, "Masks");
  masks.List("--replace", "NAME", Choices<v1::Replace>() + ". Default: all",
             [&](const auto& item) { AddOnce(flags.functions, Choose<v1::Replace>(item), item); });
  masks.Switch("--own_replace", "Test a counterfactually trained model with its own function alone",
               [&] { flags.own_replace = true; });
  masks.Value("--masks", "N", absl::StrCat("Per input and share removed. Default: ", flags.masks),
              [&](const auto& value) { flags.masks = Must(ParseInteger(value, 1, kMaxMasks)); });
  masks.Value(
      "--marginalize_limit", "N", "Marginalize only the first N inputs, since it is slow",
      [&](const auto& value) { flags.marginalize_limit = Must(ParseInteger(value, 1, kMaxInt)); });
  AddMarginalizeFlags(masks, options.request);
  AddReproducibleFlag(masks, options.request);
}

}  // namespace

void AddEvaluateCommands(CLI::App& app, Options& options) {
  CLI::App& evaluate = AddCommand(app, options, Command::kEvaluate, "evaluate",
                                  "Run the paper's experiments on your models and inputs");
  CLI::App& methods = AddCommand(evaluate, options, Command::kEvaluateMethods, "methods",
                                 "Compare explanation methods at equal budget", kMethodsFooter);
  AddStudyFlags(methods, options);
  AddMethodsFlags(methods, options);
  AddStudyInputFlags(Section(methods, "Inputs"), options);

  CLI::App& robustness =
      AddCommand(evaluate, options, Command::kEvaluateRobustness, "robustness",
                 "Measure the accuracy lost when units are removed", kRobustnessFooter);
  AddStudyFlags(robustness, options);
  AddRobustnessFlags(robustness, options);
  AddStudyInputFlags(Section(robustness, "Inputs"), options);
}

}  // namespace pith::cli
