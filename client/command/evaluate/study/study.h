// What both experiments start from: the inputs, the models and the settings.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "client/command/evaluate/statistics/bootstrap.h"
#include "client/command/evaluate/study/importances.h"
#include "client/command/evaluate/study/runner.h"
#include "client/command/session/session.h"

namespace pith::evaluate {

struct StudyInput {
  std::int64_t line = 0;
  // As JSON, or empty if absent.
  std::string id;
  std::string text;
  std::string pair;
  // The whole field, until MatchLabels() reads it. Empty if there is no single label.
  std::string label;
  std::vector<ToolImportances> importances;
  // Why it is left out of every comparison.
  absl::Status fault;
};

struct StudyModel {
  v1::Model model;
  // The source of the language model behind Marginalize, if that is used.
  std::string language_model;
  // By input. Labels are indexes into the model's.
  std::vector<int> units;
  std::vector<std::optional<int>> gold;
  std::vector<std::optional<int>> predicted;

  bool IsCounterfactual() const;
  // The index of one of the model's labels, or their number if it is none of them.
  int IndexOf(const std::string& label) const;
};

struct Group {
  std::string name;
  // Indexes into Study::models.
  std::vector<std::size_t> models;
};

struct Accuracy {
  int correct = 0;
  int labelled = 0;

  double share() const { return static_cast<double>(correct) / labelled; }
};

struct Study {
  const cli::Session& session;
  // The flags' settings, with the preset applied.
  v1::ExplainRequest settings;
  BootstrapOptions bootstrap;
  std::vector<StudyInput> inputs;
  std::vector<StudyModel> models;
  std::vector<Group> groups;
  // What a reader of the results should know.
  std::vector<std::string> notes;
  // The number of inputs that are left out.
  int faults = 0;

  // Both also print to standard error.
  void Note(const std::string& note);
  void LeaveOut(std::size_t input, const absl::Status& fault);

  // The inputs that are not left out. Fails if there are none.
  absl::StatusOr<std::vector<std::size_t>> Usable() const;

  // Without masks, on those of `among` that have one of the model's labels.
  Accuracy AccuracyOf(std::size_t model, const std::vector<std::size_t>& among) const;

  // A request with the fields that all calls share.
  template <typename Request>
  Request RequestFor(std::size_t model, std::size_t input) const {
    Request request;
    request.set_model(models[model].model.name());
    request.set_model_version(models[model].model.version());
    request.set_unit(settings.unit());
    *request.mutable_input() = settings.input();
    request.mutable_input()->set_text(inputs[input].text);
    request.mutable_input()->set_text_pair(inputs[input].pair);
    return request;
  }

  // Fills in the rest of a call. `what` is its method or Replace function, for messages.
  Call Describe(Call call, const std::string& what, std::size_t model, std::size_t input,
                v1::Replace replace) const;
};

// As --protect spells them.
std::vector<std::string> ProtectedParts(const Study& study);

// Reads the inputs and asks the server about the models.
absl::StatusOr<Study> OpenStudy(const cli::Session& session);

// Counts each input's units, notes the server's warnings about how it reads them, and leaves out
// the inputs that any model cannot mask.
absl::Status CountUnits(Study& study, Runner& runner);

// Sets the model's `language_model`, and the study's defaults for Marginalize, which only a call
// with it reveals.
absl::Status FindLanguageModel(Study& study, std::size_t model);

}  // namespace pith::evaluate
