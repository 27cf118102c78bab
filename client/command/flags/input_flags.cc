#include "client/command/flags/shared_flags.h"

namespace pith::cli {

void AddInputFlags(CLI::App& app, Options& options, bool with_explanations) {
  const Flag text = AddArgument(app, "TEXT", "The text, in quotes. Default: standard input",
                                [&](const std::string& value) {
                                  if (value != "-") options.text = value;
                                });

  Section one(app, "Input");
  const Flag pair = one.Value("--pair", "TEXT", "The second text, for models that read pairs",
                              [&](const auto& value) { options.pair = value; });
  AddWindowFlags(one, AddTruncationFlags(one, options.request), options.request);

  AddTaskFlags(Section(app, "Task"), options.request);

  Section many(app, "Many inputs");
  const Flag input =
      many.Value("--input", "FILE", "JSON, CSV or TSV to read, or - for standard input",
                 [&](const auto& value) { options.input = value; });
  input.Excludes(text).Excludes(pair);
  FieldNames& fields = options.read.fields;
  if (with_explanations)
    AddFieldFlag(many, "--explanations_field", "the explanations", fields.explanations)
        .Needs(input);
  AddFieldFlag(many, "--id_field", "an id to copy to the output", fields.id).Needs(input);
  const Flag with_input =
      many.Switch("--with_input", "Copy the texts and any label to --json's output",
                  [&] { options.with_input = true; });
  AddFieldFlag(many, "--label_field", "the label to copy. Default: label", fields.label)
      .Needs(input)
      .Needs(with_input);
  for (const Flag flag : AddFileFlags(many, options.read)) flag.Needs(input);
  AddConcurrencyFlag(many, options);

  AddModelFlag(app, options);
  Section(app, "Server")
      .Value("--model_version", "ID", "Fail unless this version of the model is loaded",
             [&](const auto& value) { options.request.set_model_version(value); });
}

void AddHtmlFlag(Section section, Options& options) {
  section.Value("--html", "FILE", "Also write a page with the highlighted texts",
                [&](const std::string& value) {
                  if (value.empty()) throw BadValue{"The name is empty."};
                  options.html = value;
                });
}

}  // namespace pith::cli
