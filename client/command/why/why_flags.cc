#include "client/command/flags/shared_flags.h"
#include "client/command/why/why.h"

namespace pith::cli {
namespace {

constexpr char kWhyFooter[] = R"(Examples:
  pith why "The plot is thin, but the two leads are charming."
  pith why "The food was great but the waiter was rude." --target POSITIVE
  pith why "Who wrote Emma?" --pair "Emma is a novel by Jane Austen." --protect text
  pith why --windows --unit sentence < long-review.txt
  pith why --input reviews.csv --truncate --html why.html)";

}  // namespace

void AddWhyCommand(CLI::App& app, Options& options) {
  CLI::App& why =
      AddCommand(app, options, Command::kWhy, "why",
                 "Say which words are enough for a decision, and which flip it", kWhyFooter);
  v1::ExplainRequest& request = options.request;

  Section question(why, "Question");
  question.Value("--target", "LABEL", "Ask why this label, or why not. Default: the predicted one",
                 [&](const auto& value) { request.set_target_label(value); });
  question.Value("--tolerance", "P",
                 "The probability that the words which are enough may lose. Default: 0.05",
                 [&](const auto& value) { request.set_tolerance(Must(ParseNumber(value))); });
  AddUnitFlags(question, request);
  AddPredictionFlags(question, request);
  AddReplaceFlag(question, request);
  AddMarginalizeFlags(question, request);
  AddHtmlFlag(question, options);

  Section search(why, "Search");
  search.Value("--budget", "N", "The most evaluations. Default: what 400 masks cost",
               [&](const auto& value) {
                 request.set_budget_per_metric(Must(ParseInteger(value, 1, kMaxInt)));
               });
  AddTimeLimitFlag(search, request);
  AddDraftFlags(search, "on", request);
  search.Value("--seed", "N", "Fixes the completions of marginalize. Default: 0",
               [&](const auto& value) { request.set_seed(Must(ParseSeed(value))); });

  AddInputFlags(why, options, /*with_explanations=*/false);
}

}  // namespace pith::cli
