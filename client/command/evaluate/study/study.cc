#include "client/command/evaluate/study/study.h"

#include <algorithm>
#include <set>
#include <utility>

#include <absl/strings/str_cat.h>

#include "client/command/records/input_file.h"
#include "core/base/error.h"

namespace pith::evaluate {
namespace {

constexpr int kFaultsShown = 10;

v1::ExplainRequest SettingsOf(const cli::Options& options) {
  v1::ExplainRequest settings = options.request;
  const bool paper = options.evaluate.paper;
  if (settings.unit() == v1::UNIT_UNSPECIFIED) {
    settings.set_unit(paper ? v1::UNIT_TOKEN : v1::UNIT_WORD);
  }
  if (paper) {
    settings.mutable_input()->set_overflow(v1::OVERFLOW_TRUNCATE);
    if (settings.replace() == v1::REPLACE_UNSPECIFIED) {
      settings.set_replace(v1::REPLACE_ATTENTION_MASK);
    }
  }
  return settings;
}

absl::Status ReadInputs(Study& study) {
  const cli::Options& options = study.session.options;
  cli::ReadOptions read = options.read;
  read.fields.explanations = options.evaluate.importances;
  read.fields.explanations_flag = "--importances_field";
  if (read.fields.label.name.empty()) read.fields.label = {"label"};
  PITH_ASSIGN_OR_RETURN(const auto reader, cli::OpenRecords(*options.input, read));
  while (!options.evaluate.limit || std::ssize(study.inputs) < *options.evaluate.limit) {
    PITH_ASSIGN_OR_RETURN(const std::optional<cli::Record> next, reader->Next({}));
    if (!next) break;
    const cli::Record& record = *next;
    for (const std::string& note : record.notes) study.Note(note);
    study.inputs.push_back({.line = record.line,
                            .id = record.id,
                            .text = record.text,
                            .pair = record.pair,
                            .label = record.label});
    absl::Status fault = record.status;
    if (const std::string& field = read.fields.explanations.name; fault.ok() && !field.empty()) {
      auto importances = ParseImportances(record.explanations, field);
      fault = importances.status();
      if (fault.ok()) study.inputs.back().importances = *std::move(importances);
    }
    if (!fault.ok()) study.LeaveOut(study.inputs.size() - 1, fault);
  }
  const cli::ReadSummary summary = reader->Summary();
  for (const std::string& note : summary.notes) study.Note(note);
  PITH_RETURN_IF_ERROR(summary.status);
  if (!study.inputs.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(cli::InputName(*options.input), " holds no inputs. Give a file that does."));
}

absl::StatusOr<std::size_t> AddModel(Study& study, const std::string& name) {
  for (std::size_t m = 0; m < study.models.size(); ++m) {
    if (study.models[m].model.name() == name) return m;
  }
  PITH_ASSIGN_OR_RETURN(v1::Model model, study.session.client.GetModel(name));
  StudyModel& added = study.models.emplace_back();
  added.model = std::move(model);
  added.units.resize(study.inputs.size());
  added.gold.resize(study.inputs.size());
  added.predicted.resize(study.inputs.size());
  return study.models.size() - 1;
}

absl::Status AddGroups(Study& study) {
  std::vector<cli::ModelGroup> named = study.session.options.evaluate.groups;
  if (named.empty()) named.push_back({.models = {study.settings.model()}});
  for (const cli::ModelGroup& names : named) {
    Group& group = study.groups.emplace_back();
    for (const std::string& name : names.models) {
      PITH_ASSIGN_OR_RETURN(const std::size_t model, AddModel(study, name));
      group.models.push_back(model);
    }
    group.name = names.name.empty() ? study.models[group.models.front()].model.name() : names.name;
  }
  return absl::OkStatus();
}

}  // namespace

bool StudyModel::IsCounterfactual() const {
  const v1::Recipe recipe = model.training().settings().recipe();
  return recipe != v1::RECIPE_UNSPECIFIED && recipe != v1::RECIPE_STANDARD;
}

int StudyModel::IndexOf(const std::string& label) const {
  return std::ranges::find(model.labels(), label) - model.labels().begin();
}

void Study::Note(const std::string& note) {
  if (std::ranges::count(notes, note) > 0) return;
  notes.push_back(note);
  session.console.Note(note);
}

void Study::LeaveOut(std::size_t input, const absl::Status& fault) {
  if (!inputs[input].fault.ok()) return;
  inputs[input].fault = fault;
  if (++faults > kFaultsShown) return;
  session.console.Complain(
      absl::StrCat("line ", inputs[input].line, " is left out: ", cli::Describe(fault)));
}

absl::StatusOr<std::vector<std::size_t>> Study::Usable() const {
  std::vector<std::size_t> usable;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].fault.ok()) usable.push_back(i);
  }
  if (!usable.empty()) return usable;
  return absl::InvalidArgumentError("Every input was left out. Put the faults above right.");
}

Accuracy Study::AccuracyOf(std::size_t model, const std::vector<std::size_t>& among) const {
  const StudyModel& judged = models[model];
  Accuracy accuracy;
  for (const std::size_t i : among) {
    if (!judged.gold[i] || !judged.predicted[i]) continue;
    ++accuracy.labelled;
    accuracy.correct += judged.gold[i] == judged.predicted[i];
  }
  return accuracy;
}

Call Study::Describe(Call call, const std::string& what, std::size_t model, std::size_t input,
                     v1::Replace replace) const {
  const v1::Model& served = models[model].model;
  call.context =
      ContextOf(served, replace == v1::REPLACE_MARGINALIZE ? models[model].language_model : "");
  call.about =
      absl::StrCat(what, " with model \"", served.name(), "\" on line ", inputs[input].line);
  return call;
}

std::vector<std::string> ProtectedParts(const Study& study) {
  const v1::Input& input = study.settings.input();
  std::vector<std::string> parts;
  for (const int segment : input.protected_segments())
    parts.emplace_back(segment == 0 ? "text" : "pair");
  for (const v1::Span& span : input.protected_spans()) {
    parts.push_back(
        absl::StrCat(span.segment() == 0 ? "" : "pair:", span.start(), ":", span.end()));
  }
  return parts;
}

absl::StatusOr<Study> OpenStudy(const cli::Session& session) {
  const cli::Options& options = session.options;
  Study study{.session = session, .settings = SettingsOf(options)};
  study.bootstrap.seed = study.settings.seed();
  if (options.evaluate.replicates) study.bootstrap.replicates = *options.evaluate.replicates;
  PITH_RETURN_IF_ERROR(ReadInputs(study));
  PITH_RETURN_IF_ERROR(AddGroups(study));
  return study;
}

absl::Status CountUnits(Study& study, Runner& runner) {
  PITH_ASSIGN_OR_RETURN(const std::vector<std::size_t> usable, study.Usable());
  const std::size_t models = study.models.size();
  const auto make = [&](std::size_t index) {
    const std::size_t input = usable[index / models];
    const std::size_t model = index % models;
    return study.Describe({study.RequestFor<v1::TokenizeRequest>(model, input)}, "Tokenizing",
                          model, input, v1::REPLACE_UNSPECIFIED);
  };
  const std::size_t count = usable.size() * models;
  PITH_RETURN_IF_ERROR(runner.Run("Tokenizing", count, make));

  std::set<std::pair<std::size_t, std::string>> warned;  // By model and reason.
  for (std::size_t index = 0; index < count; ++index) {
    const std::size_t input = usable[index / models];
    const std::size_t model = index % models;
    const auto response = runner.Recall<v1::TokenizeResponse>(make(index));
    if (!response.ok()) {
      if (!IsAboutInput(response.status())) return response.status();
      study.LeaveOut(input, response.status());
    } else if (response->units().empty()) {
      study.LeaveOut(
          input, InvalidArgument("NOTHING_TO_MASK",
                                 "It has nothing that can be masked. Add text, or protect less."));
    } else {
      study.models[model].units[input] = response->units_size();
      for (const v1::Warning& warning : response->warnings()) {
        if (!warned.emplace(model, warning.reason()).second) continue;
        study.Note(absl::StrCat("Model \"", study.models[model].model.name(), "\", first on line ",
                                study.inputs[input].line, ": ", warning.message()));
      }
    }
  }
  return study.Usable().status();
}

absl::Status FindLanguageModel(Study& study, std::size_t model) {
  PITH_ASSIGN_OR_RETURN(const std::vector<std::size_t> usable, study.Usable());
  for (const std::size_t input : usable) {
    // An empty explanation masks nothing, so the call does not run the language model.
    auto request = study.RequestFor<v1::ScoreRequest>(model, input);
    request.set_replace(v1::REPLACE_MARGINALIZE);
    *request.mutable_marginalize() = study.settings.marginalize();
    request.add_metrics(v1::METRIC_COMPREHENSIVENESS);
    request.add_explanations();
    const absl::StatusOr<v1::ScoreResponse> response = study.session.client.Score(request);
    if (IsAboutInput(response.status()) && input != usable.back()) continue;
    if (!response.ok()) return response.status();
    study.models[model].language_model = response->settings().language_model();
    *study.settings.mutable_marginalize() = response->settings().marginalize();
    break;
  }
  return absl::OkStatus();
}

}  // namespace pith::evaluate
