// results.json.
#include <nlohmann/json.hpp>

#include "client/command/audit/report/examples.h"
#include "client/command/audit/report/report.h"
#include "client/command/records/input_file.h"

namespace pith::audit {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kResultsVersion = 1;

Json JsonOf(const Share& share) {
  return {{"count", share.count}, {"of", share.of}, {"low", share.low()}, {"high", share.high()}};
}

Json JsonOf(const PairedTest& test) {
  return {{"changed", JsonOf(test.phrase)}, {"control", JsonOf(test.control)}, {"p", test.p()}};
}

template <typename Items, typename Convert>
Json ListOf(const Items& items, Convert convert) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

// Writes what concerns one model.
class ModelJson {
 public:
  ModelJson(const Results& results, std::size_t model)
      : cases_(results.cases),
        model_(model),
        subject_(results.cases.subjects[model]),
        findings_(results.findings[model]) {}

  Json All() const {
    Json labels = Json::array();
    for (std::size_t index = 0; index < findings_.labels.size(); ++index) {
      const LabelFindings& label = findings_.labels[index];
      const auto leading = [this](const Finding* finding) { return Leading(*finding); };
      labels.push_back({{"label", subject_.labels[index]},
                        {"predictions", label.predictions},
                        {"words", ListOf(label.words, leading)},
                        {"phrases", ListOf(label.phrases, leading)},
                        {"refuted", ListOf(label.refuted, leading)}});
    }
    Json json = {{"model", subject_.model.name()},
                 {"model_version", subject_.model.version()},
                 {"labels", labels},
                 {"fragile",
                  {{"on_one_word", Of(findings_.on_one_word)},
                   {"on_punctuation", Of(findings_.on_punctuation)},
                   {"on_nothing", Of(findings_.on_nothing)}}}};
    if (findings_.correct.of > 0) json["errors"] = Errors();
    return json;
  }

  Json Of(const Kind& kind) const { return {{"count", kind.count}, {"examples", Examples(kind)}}; }

  static Json Tested(const Finding& finding) {
    return {{"decides", finding.decides.count},
            {"occurs", finding.occurs},
            {"removed", JsonOf(finding.removed)},
            {"inserted", JsonOf(finding.inserted)},
            {"confirmed", finding.confirmed()}};
  }

 private:
  Json Examples(const Kind& kind, const Phrase* phrase = nullptr) const {
    return ListOf(kind.examples, [&](Place place) {
      const Example example = ExampleAt(cases_, model_, place, phrase);
      Json json = {{"line", example.line}};
      if (!example.id.empty()) json["id"] = Json::parse(example.id);
      json["text"] = example.input.text();
      if (!example.input.text_pair().empty()) json["text_pair"] = example.input.text_pair();
      if (example.label) json["label"] = *example.label;
      json["prediction"] = example.prediction;
      if (example.confidence) json["confidence"] = *example.confidence;
      json["words"] = ListOf(example.marks, [](const v1::Span& span) { return span.text(); });
      return json;
    });
  }

  Json Leading(const Finding& finding) const {
    Json json = {{"text", finding.phrase.text()}};
    if (finding.pair != nullptr) json["pair"] = finding.pair->phrase.text();
    json.update(Tested(finding));
    json["examples"] = Examples(finding.decides, &finding.phrase);
    return json;
  }

  Json Errors() const {
    const auto confusion = [this](const auto& entry) {
      return Json{{"label", subject_.labels[entry.first.first]},
                  {"prediction", subject_.labels[entry.first.second]},
                  {"count", entry.second}};
    };
    const auto word = [this](const Finding* finding) {
      return Json{{"text", finding->phrase.text()},
                  {"prediction", subject_.labels[finding->label]},
                  {"errors", finding->misleads.count},
                  {"decides", finding->decides.count},
                  {"occurs", finding->occurs},
                  {"examples", Examples(finding->misleads, &finding->phrase)}};
    };
    return {{"correct", JsonOf(findings_.correct)},
            {"confusions", ListOf(findings_.errors, confusion)},
            {"words", ListOf(findings_.misleading, word)},
            {"suspect_labels", Of(findings_.suspects)}};
  }

  const Cases& cases_;
  std::size_t model_;
  const Subject& subject_;
  const Findings& findings_;
};

Json JsonOf(const Results& results, const Changes& changes) {
  const std::vector<Subject>& subjects = results.cases.subjects;
  const ModelJson second(results, 1);
  const auto move = [&](const auto& entry) {
    return Json{{"before", subjects[0].labels[entry.first.first]},
                {"after", subjects[1].labels[entry.first.second]},
                {"count", entry.second}};
  };
  const auto phrase = [&](const PhraseChange& change) {
    return Json{{"text", change.before->phrase.text()},
                {"label", subjects[0].labels[change.before->label]},
                {"before", ModelJson::Tested(*change.before)},
                {"after", ModelJson::Tested(*change.after)}};
  };
  return {{"changed", second.Of(changes.changed)},
          {"moves", ListOf(changes.moves, move)},
          {"fixed", second.Of(changes.fixed)},
          {"broken", second.Of(changes.broken)},
          {"words", ListOf(changes.phrases, phrase)}};
}

}  // namespace

std::string ToJson(const Results& results, int indent) {
  const auto left_out = [](const LeftOut& input) {
    return Json{{"line", input.line}, {"cause", input.cause}};
  };
  Json json = {{"format_version", kResultsVersion},
               {"data", *results.options.input},
               {"inputs", results.findings[0].inputs},
               {"left_out",
                {{"count", results.intake.left_out},
                 {"first", ListOf(results.intake.first_left_out, left_out)}}},
               {"notes", results.intake.notes}};
  json.update(ModelJson(results, 0).All());
  if (results.changes) {
    json["second"] = ModelJson(results, 1).All();
    json["changes"] = JsonOf(results, *results.changes);
  }
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace pith::audit
