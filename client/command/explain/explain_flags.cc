#include "client/command/explain/explain.h"
#include "client/command/flags/shared_flags.h"

namespace pith::cli {
namespace {

constexpr char kExplainFooter[] = R"(Each set has the size asked for, even if fewer words would do.
For only the words that are needed, in plain sentences, use: pith why

Examples:
  pith explain "A gorgeous, witty film."
  pith explain "A gorgeous, witty film." --preset fast --metrics sufficiency,comprehensiveness
  pith explain --counts 1,3 --metrics sufficiency,comprehensiveness < review.txt
  pith explain "A gorgeous, witty film." --smallest --metrics comprehensiveness
  pith explain --windows --method guided_search --budget 250 < long-review.txt
  pith explain "A chef slices onions." --pair "Someone cooks." --protect pair
  pith explain "A gorgeous, witty film." --method lime --html explained.html
  pith explain --input reviews.jsonl --truncate --json > explained.jsonl)";

constexpr char kScoreFooter[] = R"(Examples:
  pith score "A gorgeous, witty film." --keep "gorgeous witty" --keep film
  pith score "A gorgeous, witty film." --spans 2:10,12:17
  pith score "Very good" --importances 0.1,0.8 --counts 1
  pith score --input candidates.jsonl --json    with lines such as
      {"text": "Very good", "explanations": [{"spans": [{"start": 5, "end": 9}]}]})";

constexpr char kPredictFooter[] = R"(Examples:
  pith predict "A gorgeous, witty film."
  pith predict --input reviews.jsonl --text_field review --json)";

constexpr char kTokenizeFooter[] = R"(Example:
  pith tokenize "Unputdownable!" --unit token)";

void AddMetricFlags(Section section, const std::string& default_metrics,
                    v1::ExplainRequest& request) {
  section.List("--metrics", "NAME", Choices<v1::Metric>() + ". Default: " + default_metrics,
               [&](const auto& item) { request.add_metrics(Choose<v1::Metric>(item)); });
  section.Value("--target", "LABEL", "The label to explain. Default: the predicted one",
                [&](const auto& value) { request.set_target_label(value); });
  AddReplaceFlag(section, request);
  AddMarginalizeFlags(section, request);
  AddUnitFlags(section, request);
  AddPredictionFlags(section, request);
}

void AddExplainFlags(CLI::App& app, Options& options) {
  v1::ExplainRequest& request = options.request;
  Section what(app, "Explanations");
  AddSizeFlags(what, "Sizes as shares of the text. Default: 0.05,0.1,0.2,0.5", request);
  what.Switch("--smallest", "Instead of sizes, the smallest set that keeps or changes the decision",
              [&] { request.set_goal(v1::GOAL_SMALLEST); });
  what.Value("--tolerance", "P",
             "The probability that the smallest sufficient set may lose. Default: 0.05",
             [&](const auto& value) { request.set_tolerance(Must(ParseNumber(value))); });
  AddMetricFlags(what, "sufficiency", request);
  AddHtmlFlag(what, options);

  Section search(app, "Search");
  search.Value("--preset", "NAME",
               "fast: guided_search on the draft, with a small budget. Other flags override it",
               [&](const auto& value) { request.set_preset(Choose<v1::Preset>(value)); });
  search.Value("--method", "NAME", Choices<v1::Method>() + ". Default: parallel_local_search",
               [&](const auto& value) { request.set_method(Choose<v1::Method>(value)); });
  AddBudgetFlag(search, request);
  AddTimeLimitFlag(search, request);
  AddDraftFlags(search, "off", request);
  AddEarlyStoppingFlags(search, request);
  AddSeedFlag(search, request);
  search.Switch("--trace", "Show each score after every round", [&] { request.set_trace(true); });
  const Flag climbs = search.Value(
      "--climbs", "N", "Hill climbs of parallel_local_search. Default: 10", [&](const auto& value) {
        request.mutable_parallel_local_search()->set_climbs(Must(ParseInteger(value, 1, kMaxInt)));
      });
  const Flag steps = search.Value(
      "--steps", "N", "Intervals of integrated_gradients. Default: what the budget allows",
      [&](const auto& value) {
        request.mutable_integrated_gradients()->set_steps(Must(ParseInteger(value, 1, kMaxInt)));
      });
  const Flag precision =
      search.Value("--min_precision", "P", "The precision that anchors must reach. Default: 0.95",
                   [&](const auto& value) {
                     request.mutable_anchors()->set_min_precision(Must(ParseNumber(value)));
                   });
  // A request holds the options of one method, so a second flag would silently undo the first.
  steps.Excludes(climbs);
  precision.Excludes(climbs).Excludes(steps);
}

void AddScoreFlags(CLI::App& app, Options& options) {
  CandidateFlags& flags = options.candidates;
  Section what(app, "Explanations (repeat a flag to score several)");
  what.Value("--keep", "WORDS", "Words between spaces or commas, wherever they occur",
             [&](const auto& value) { flags.keep.push_back(value); });
  what.Value("--spans", "SPAN,...", "START:END or pair:START:END, in characters from 0",
             [&](const auto& list) {
               v1::Candidate& candidate = flags.spans.emplace_back();
               for (const auto& item : Items(list)) *candidate.add_spans() = Must(ParseSpan(item));
             });
  what.Value("--importances", "X,...", "One number per unit that `pith tokenize` shows",
             [&](const auto& list) {
               v1::Candidate& candidate = flags.importances.emplace_back();
               for (const auto& item : Items(list)) {
                 candidate.add_importances(Must(ParseNumber(item)));
               }
             });
  AddSizeFlags(what, "Sizes to cut --importances at, as shares of the text", options.request);
  const Section measures(app, "Measures");
  AddMetricFlags(measures, "both", options.request);
  AddSeedFlag(measures, options.request);
}

}  // namespace

void AddExplainCommands(CLI::App& app, Options& options) {
  CLI::App& explain =
      AddCommand(app, options, Command::kExplain, "explain",
                 "Find the best sets of words of given sizes, and score them", kExplainFooter);
  AddExplainFlags(explain, options);

  CLI::App& score = AddCommand(app, options, Command::kScore, "score",
                               "Measure explanations from any source", kScoreFooter);
  AddScoreFlags(score, options);

  CLI::App& predict =
      AddCommand(app, options, Command::kPredict, "predict", "Classify a text", kPredictFooter);
  AddPredictionFlags(Section(predict, "Prediction"), options.request);

  CLI::App& tokenize = AddCommand(app, options, Command::kTokenize, "tokenize",
                                  "Show a text's tokens and units", kTokenizeFooter);
  AddUnitFlags(Section(tokenize, "Units"), options.request);

  for (CLI::App* command : {&explain, &score, &predict, &tokenize}) {
    AddInputFlags(*command, options, /*with_explanations=*/command == &score);
  }
}

}  // namespace pith::cli
