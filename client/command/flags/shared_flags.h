// The flags that several commands share. Parsing writes to the objects passed in, which must
// outlive it.

#pragma once

#include <vector>

#include "client/command/flags/flag_section.h"
#include "client/command/flags/options.h"

namespace pith::cli {

void AddModelFlag(CLI::App& app, Options& options);

// Each flag for TLS has a variable, such as PITH_TLS_CA. PITH_KEY holds a key itself.
void AddCredentialFlags(Section section, ClientOptions& client);
void ReadCredentialVariables(ClientOptions& client);

void AddConcurrencyFlag(Section section, Options& options);
// Returns --truncate.
Flag AddTruncationFlags(Section section, v1::ExplainRequest& request);
void AddWindowFlags(Section section, Flag truncate, v1::ExplainRequest& request);
void AddEarlyStoppingFlags(Section section, v1::ExplainRequest& request);
void AddUnitFlags(Section section, v1::ExplainRequest& request);
void AddReproducibleFlag(Section section, v1::ExplainRequest& request);
// --threshold and --reproducible.
void AddPredictionFlags(Section section, v1::ExplainRequest& request);
void AddReplaceFlag(Section section, v1::ExplainRequest& request);
void AddMarginalizeFlags(Section section, v1::ExplainRequest& request);
void AddSizeFlags(Section section, const std::string& about_fractions, v1::ExplainRequest& request);
void AddBudgetFlag(Section section, v1::ExplainRequest& request);
void AddTimeLimitFlag(Section section, v1::ExplainRequest& request);
// --draft and --no_draft. `usual` is the default, for the help.
void AddDraftFlags(Section section, const std::string& usual, v1::ExplainRequest& request);
// --task, and the flags that give its parts.
std::vector<Flag> AddTaskFlags(Section section, v1::ExplainRequest& request);
void AddSeedFlag(Section section, v1::ExplainRequest& request);

// For a command that makes one call per input: the text or the file, and the model.
void AddInputFlags(CLI::App& app, Options& options, bool with_explanations);
void AddHtmlFlag(Section section, Options& options);

// For a command that studies a whole file: --data, --output and --limit; and how inputs are read.
void AddDataAndOutputFlags(Section section, Options& options);
void AddStudyInputFlags(const Section& section, Options& options);

// A flag that renames `field`, which holds `what`.
Flag AddFieldFlag(Section section, const std::string& flag, const std::string& what,
                  FieldName& field);
// The flags for any file of records.
std::vector<Flag> AddFileFlags(Section section, ReadOptions& read);
// --label_map and --skip_labels.
void AddRelabelFlags(Section section, LabelOptions& labels);
void AddLabelSeparatorFlag(Section section, LabelOptions& labels);
// --labels.
void AddListedLabelsFlag(Section section, const std::string& help, LabelOptions& labels);
// The flags for a file of examples to train on.
void AddExampleFlags(const Section& section, Options& options);

}  // namespace pith::cli
