#include "client/command/flags/shared_flags.h"

namespace pith::cli {

void AddDataAndOutputFlags(Section section, Options& options) {
  EvaluateFlags& flags = options.evaluate;
  section
      .Value("--data", "FILE", "The inputs: JSON, CSV or TSV, or - for standard input",
             [&](const auto& value) { options.input = value; })
      .Required();
  section
      .Value("--output", "FOLDER", "For the journal, results.json and report.html",
             [&](const std::string& value) {
               if (value.empty()) throw BadValue{"The name is empty."};
               flags.folder = value;
             })
      .Required();
  section.Value("--limit", "N", "Only the first N inputs",
                [&](const auto& value) { flags.limit = Must(ParseInteger(value, 1, kMaxInt)); });
}

void AddStudyInputFlags(const Section& section, Options& options) {
  AddUnitFlags(section, options.request);
  AddTruncationFlags(section, options.request);
  AddFieldFlag(section, "--id_field", "an id to copy to the results", options.read.fields.id);
  AddFieldFlag(section, "--label_field", "the label. Default: label", options.read.fields.label);
  AddRelabelFlags(section, options.labels);
  AddFileFlags(section, options.read);
}

}  // namespace pith::cli
