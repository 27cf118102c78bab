#include "client/command/evaluate/report/results_json.h"

#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <nlohmann/json.hpp>

#include "client/command/evaluate/experiments/robustness_summary.h"
#include "client/command/flags/values.h"
#include "client/command/terminal/printable.h"
#include "core/base/error.h"

namespace pith::evaluate {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kResultsVersion = 1;

std::string Dump(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

template <typename Enum>
Json EnumJson(Enum value) {
  if (value == 0) return nullptr;
  return cli::EnumName(google::protobuf::GetEnumDescriptor<Enum>(), value);
}

Json TextOrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

template <typename T>
Json ValueOrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

template <typename Repeated>
Json ListJson(const Repeated& values) {
  return std::vector(values.begin(), values.end());
}

Json SettingsJson(const Study& study) {
  const cli::Options& options = study.session.options;
  const v1::Input& input = study.settings.input();
  const v1::MarginalizeOptions& marginalize = study.settings.marginalize();
  return {{"data", *options.input},
          {"limit", ValueOrNull(options.evaluate.limit)},
          {"preset", options.evaluate.paper ? Json("paper") : Json()},
          {"unit", EnumJson(study.settings.unit())},
          {"protect", ProtectedParts(study)},
          {"truncate", input.overflow() == v1::OVERFLOW_TRUNCATE},
          {"max_tokens", input.max_tokens() > 0 ? Json(input.max_tokens()) : Json()},
          {"completions", marginalize.has_completions() ? Json(marginalize.completions()) : Json()},
          {"completion_weights", EnumJson(marginalize.weights())},
          {"seed", study.settings.seed()},
          {"reproducible", study.settings.reproducible()},
          {"replicates", study.bootstrap.replicates},
          {"concurrency", options.concurrency}};
}

Json ModelJson(const Study& study, std::size_t m) {
  const StudyModel& model = study.models[m];
  const v1::TrainSettings& training = model.model.training().settings();
  const Accuracy accuracy = study.AccuracyOf(m, *study.Usable());
  return {{"name", model.model.name()},
          {"version", model.model.version()},
          {"labels", ListJson(model.model.labels())},
          {"device", model.model.device()},
          {"precision", model.model.precision()},
          {"recipe", EnumJson(training.recipe())},
          {"trained_replace", model.IsCounterfactual() ? EnumJson(training.replace()) : Json()},
          {"language_model", TextOrNull(model.language_model)},
          {"labelled_inputs", accuracy.labelled},
          {"accuracy", accuracy.labelled > 0 ? Json(accuracy.share()) : Json()}};
}

Json InputJson(const StudyInput& input) {
  Json fault;
  if (!input.fault.ok()) {
    fault = {{"reason", TextOrNull(ReasonOf(input.fault))},
             {"message", std::string(input.fault.message())}};
  }
  return {{"line", input.line},
          {"id", input.id.empty() ? Json() : Json::parse(input.id)},
          {"label", TextOrNull(input.label)},
          {"left_out", fault}};
}

Json StudyJson(const Study& study, const char* experiment) {
  Json json = {{"format_version", kResultsVersion},
               {"experiment", experiment},
               {"settings", SettingsJson(study)},
               {"notes", study.notes}};
  for (const Group& group : study.groups) {
    std::vector<std::string> names;
    names.reserve(group.models.size());
    for (const std::size_t m : group.models) names.push_back(study.models[m].model.name());
    json["groups"].push_back({{"name", group.name}, {"models", names}});
  }
  for (std::size_t m = 0; m < study.models.size(); ++m)
    json["models"].push_back(ModelJson(study, m));
  for (const StudyInput& input : study.inputs) json["inputs"].push_back(InputJson(input));
  return json;
}

Json MeasureJson(const Measure& measure) {
  Json json = {{"measure", measure.name}};
  if (measure.removed > 0) json["removed"] = measure.removed / 100.0;
  return json;
}

Json EstimateJson(const Estimate& estimate, const char* mean) {
  return {{mean, estimate.mean},
          {"low", estimate.low},
          {"high", estimate.high},
          {"half_width", estimate.half_width()}};
}

// `variant` is what the experiment calls its variants.
Json ComparisonJson(const Study& study, const Comparison& comparison, const char* variant) {
  const auto name = [&](const Series& series) {
    return Json{{"group", series.group}, {variant, series.variant}};
  };
  Json json = {{"name", comparison.name},
               {"inputs", comparison.inputs},
               {"estimates", Json::array()},
               {"tests", Json::array()}};
  for (const Series& series : comparison.series) {
    Json entry = name(series);
    entry.update(MeasureJson(series.measure));
    entry.update(EstimateJson(series.estimate, "mean"));
    for (std::size_t column = 0; column < series.models.size(); ++column) {
      const std::string& model = study.models[series.models[column]].model.name();
      entry["by_model"][model] = Mean(series.values[column]);
    }
    json["estimates"].push_back(std::move(entry));
  }
  for (const PairedTest& test : comparison.tests) {
    Json entry = MeasureJson(comparison.series[test.first].measure);
    entry["first"] = name(comparison.series[test.first]);
    entry["second"] = name(comparison.series[test.second]);
    entry.update(EstimateJson(test.contrast.difference, "difference"));
    entry["p"] = test.contrast.p;
    json["tests"].push_back(std::move(entry));
  }
  return json;
}

Json CostJson(const Cost& cost) {
  return {{"evaluations", cost.evaluations},         {"passes", cost.passes},
          {"backward_passes", cost.backward_passes}, {"computed_tokens", cost.computed_tokens},
          {"compute_seconds", cost.compute_seconds}, {"queue_seconds", cost.queue_seconds}};
}

void AddSummary(Json& comparison, const MethodSummary& summary) {
  const Json name = {{"group", summary.group}, {"method", summary.method}};
  Json cost = name;
  cost.update(CostJson(summary.cost));
  comparison["costs"].push_back(std::move(cost));
  for (std::size_t k = 0; k < kMetricNames.size(); ++k) {
    Json curve = name;
    curve["measure"] = kMetricNames[k];
    for (const CurvePoint& point : summary.curves[k]) {
      curve["evaluations"].push_back(point.evaluations);
      curve["mean"].push_back(point.score);
      curve["band"].push_back(point.band);
    }
    comparison["curves"].push_back(std::move(curve));
  }
}

Json ScoreJson(const Study& study, const MethodResults& results, const MethodScore& score) {
  const StudyModel& model = study.models[score.model];
  Json json = {{"input", score.input},
               {"model", model.model.name()},
               {"method", results.plans[score.plan].name},
               {"units", model.units[score.input]},
               {"gold", ValueOrNull(model.gold[score.input])},
               {"predicted", ValueOrNull(model.predicted[score.input])}};
  Json levels;
  for (std::size_t k = 0; k < kMetricNames.size(); ++k) {
    const MetricScore& metric = score.metrics[k];
    const std::string evidence = absl::StrCat(kMetricNames[k], kEvidenceSuffix);
    json[kMetricNames[k]] = Mean(metric.scores);
    json[evidence] = Mean(metric.weights_of_evidence);
    levels[kMetricNames[k]] = metric.scores;
    levels[evidence] = metric.weights_of_evidence;
  }
  json["levels"] = std::move(levels);
  json.update(CostJson(score.cost));
  return json;
}

Json AnswerJson(const Study& study, const MaskedAnswers& answer) {
  const StudyModel& model = study.models[answer.model];
  Json json = {{"input", answer.input},
               {"model", model.model.name()},
               {"replace", EnumJson(answer.replace)},
               {"units", model.units[answer.input]},
               {"gold", ValueOrNull(model.gold[answer.input])},
               {"predicted", ValueOrNull(model.predicted[answer.input])},
               {"masked", answer.labels}};
  for (const std::vector<int>& labels : answer.labels) json["votes"].push_back(Vote(labels));
  return json;
}

// The scores come as text, since a large run's would take gigabytes as a tree.
ResultsJson Assemble(const Json& summary, const std::vector<std::string>& scores) {
  std::string file = Dump(summary, 1);
  file.resize(file.rfind("\n}"));
  absl::StrAppend(&file, ",\n \"scores\": [\n  ", absl::StrJoin(scores, ",\n  "), "\n ]\n}\n");
  return {std::move(file), cli::PrintableJson(Dump(summary)) + "\n"};
}

}  // namespace

ResultsJson ToJson(const Study& study, const MethodResults& results) {
  Json json = StudyJson(study, "methods");
  Json& settings = json["settings"];
  settings["fractions"] = ListJson(study.settings.fractions());
  settings["counts"] = ListJson(study.settings.counts());
  settings["threshold"] =
      study.settings.has_threshold() ? Json(study.settings.threshold()) : Json();
  for (const MethodPlan& plan : results.plans) {
    settings["budgets"][plan.name] = plan.is_external() ? Json() : Json(plan.budget_used());
  }
  if (const v1::EarlyStopping& given = study.settings.early_stopping();
      study.settings.has_early_stopping()) {
    settings["early_stopping"] = {
        {"patience", given.has_patience() ? Json(given.patience()) : Json()},
        {"min_gain", given.has_min_gain() ? Json(given.min_gain()) : Json()}};
  } else {
    settings["early_stopping"] = nullptr;
  }
  for (std::size_t m = 0; m < study.models.size(); ++m) {
    json["models"][m]["replace"] = EnumJson(ReplaceFor(study, m));
  }
  for (const MethodComparison& comparison : results.comparisons) {
    Json entry = ComparisonJson(study, comparison, "method");
    for (const MethodSummary& summary : comparison.summaries) AddSummary(entry, summary);
    json["comparisons"].push_back(std::move(entry));
  }
  json["agreement"] =
      results.agreement ? ComparisonJson(study, *results.agreement, "method") : Json();
  std::vector<std::string> scores;
  scores.reserve(results.scores.size());
  for (const MethodScore& score : results.scores) {
    scores.push_back(Dump(ScoreJson(study, results, score)));
  }
  return Assemble(json, scores);
}

ResultsJson ToJson(const Study& study, const RobustnessResults& results) {
  const cli::EvaluateFlags& flags = study.session.options.evaluate;
  Json json = StudyJson(study, "robustness");
  Json& settings = json["settings"];
  for (const v1::Replace replace : results.functions)
    settings["replace"].push_back(EnumJson(replace));
  for (const int percentage : kRemovedPercentages)
    settings["removed"].push_back(percentage / 100.0);
  settings["masks"] = flags.masks;
  settings["marginalize_limit"] = ValueOrNull(flags.marginalize_limit);
  settings["own_replace"] = flags.own_replace;
  for (const Comparison& comparison : results.comparisons) {
    Json entry = ComparisonJson(study, comparison, "replace");
    for (std::size_t i = 0; i < comparison.series.size(); ++i) {
      const double unmasked = UnmaskedAccuracy(study, comparison, comparison.series[i]);
      entry["estimates"][i]["unmasked_accuracy"] = unmasked;
      entry["estimates"][i]["accuracy"] = unmasked + comparison.series[i].estimate.mean;
    }
    json["comparisons"].push_back(std::move(entry));
  }
  json["agreement"] =
      results.agreement ? ComparisonJson(study, *results.agreement, "replace") : Json();
  std::vector<std::string> scores;
  scores.reserve(results.answers.size());
  for (const MaskedAnswers& answer : results.answers)
    scores.push_back(Dump(AnswerJson(study, answer)));
  return Assemble(json, scores);
}

}  // namespace pith::evaluate
