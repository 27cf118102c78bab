#include <algorithm>

#include <absl/strings/str_cat.h>

#include "client/command/audit/audit.h"
#include "client/command/flags/shared_flags.h"

namespace pith::cli {
namespace {

constexpr int kMostLeadingWords = 100;
constexpr int kMostTrials = 10'000;

constexpr char kAuditFooter[] = R"(Examples:
  pith audit --model reviews --data dev.csv --output audit
  pith audit --model old,new --data dev.csv --output changes
  pith audit --model tags --target spam --data mail.jsonl --truncate --output spam

Run it again with the same --output to go on after an interruption.)";

void AddAuditedModel(const std::string& name, std::vector<std::string>& models) {
  if (name.empty()) throw BadValue{"The name is empty."};
  if (std::ranges::count(models, name) > 0) {
    throw BadValue{absl::StrCat("\"", name, "\" is listed twice. Remove one.")};
  }
  if (models.size() == 2) throw BadValue{"An audit compares at most two models."};
  models.push_back(name);
}

}  // namespace

void AddAuditCommand(CLI::App& app, Options& options) {
  CLI::App& command = AddCommand(app, options, Command::kAudit, "audit",
                                 "Find and test the words that a model relies on", kAuditFooter);
  AuditFlags& flags = options.audit;
  v1::ExplainRequest& request = options.request;

  Section audit(command, "Audit");
  AddDataAndOutputFlags(audit, options);
  audit.List("--model", "NAME", "A model, or an old and a new one to compare",
             [&](const auto& name) { AddAuditedModel(name, flags.models); });
  audit.Value(
      "--top", "N", absl::StrCat("Words to test for each label. Default: ", flags.top),
      [&](const auto& value) { flags.top = Must(ParseInteger(value, 1, kMostLeadingWords)); });
  audit.Value("--trials", "N",
              absl::StrCat("The most inputs in each test. Default: ", flags.trials),
              [&](const auto& value) { flags.trials = Must(ParseInteger(value, 1, kMostTrials)); });
  AddSeedFlag(audit, request);
  AddConcurrencyFlag(audit, options);

  Section decision(command, "Decision");
  decision.Value("--target", "LABEL", "The label to audit, if each is decided by a threshold",
                 [&](const auto& value) { request.set_target_label(value); });
  AddPredictionFlags(decision, request);
  AddReplaceFlag(decision, request);
  AddDraftFlags(decision, "on", request);

  const Section inputs(command, "Inputs");
  AddStudyInputFlags(inputs, options);
  AddLabelSeparatorFlag(inputs, options.labels);
}

}  // namespace pith::cli
