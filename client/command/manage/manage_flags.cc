#include "client/command/flags/shared_flags.h"
#include "client/command/manage/manage.h"

namespace pith::cli {
namespace {

constexpr char kModelsFooter[] = R"(Examples:
  pith models
  pith models show sst2 --json
  pith models preview reviews@2
  pith models promote reviews@2
  pith models download sst2 --output ./sst2)";

constexpr char kJobsFooter[] = R"(Examples:
  pith jobs
  pith jobs watch ID)";

constexpr char kDatasetsFooter[] = R"(Example:
  id=$(pith datasets upload reviews.csv)
  pith train --base sst2 --dataset "$id" --output reviews)";

void AddModelCommands(CLI::App& app, Options& options) {
  ManageFlags& flags = options.manage;
  CLI::App& models = AddCommand(app, options, Command::kListModels, "models",
                                "List and manage the server's models", kModelsFooter);
  const auto set_name = [&](const std::string& value) { options.request.set_model(value); };
  const auto set_version = [&](const std::string& value) { flags.version = value; };
  const auto add = [&](Command command, const char* name, const char* about) {
    CLI::App& added = AddCommand(models, options, command, name, about);
    AddArgument(added, "NAME", "The model", set_name).Required();
    return Section(added, "Model");
  };

  AddCommand(models, options, Command::kListModels, "list",
             "List them, loaded or stored (the default)");
  AddArgument(AddCommand(models, options, Command::kShowModel, "show",
                         "Describe one, with its versions and training"),
              "NAME", "The model. Default: the server's only one", set_name);

  Section load = add(Command::kLoadModel, "load", "Serve a model, or another version of one");
  const Flag source =
      load.Value("--source", "SOURCE", "A Hub id, or a folder under the server's --model_root",
                 [&](const auto& value) { flags.source = value; });
  load.Value("--model_version", "ID", "Or a stored version. Default: the newest", set_version)
      .Excludes(source);
  load.Value("--head", "NAME", "softmax, sigmoid, regression. Default: the checkpoint's",
             [&](const auto& value) { flags.head = Choose<v1::Head>(value); })
      .Needs(source);
  load.Switch("--markers", "Read special tokens such as <e1> in a text as one token each",
              [&] { flags.markers = true; })
      .Needs(source);

  for (const Flag flag : AddTaskFlags(load, options.request)) flag.Needs(source);

  const auto add_for_version = [&](Command command, const char* name, const char* about) {
    AddArgument(AddCommand(models, options, command, name, about), "NAME@VERSION",
                "A stored version of a trained model",
                [&, command](const std::string& value) {
                  const std::size_t sign = value.find('@');
                  if (sign == std::string::npos || sign == 0 || sign + 1 == value.size())
                    throw BadValue{"Give a name and a version, such as reviews@2."};
                  const bool whole = command == Command::kPreviewModel;
                  options.request.set_model(whole ? value : value.substr(0, sign));
                  if (!whole) flags.version = value.substr(sign + 1);
                })
        .Required();
  };
  add_for_version(Command::kPreviewModel, "preview",
                  "Load a version beside the served one, for --model NAME@VERSION");
  add_for_version(Command::kPromoteModel, "promote", "Serve a version in place of the served one");

  add(Command::kUnloadModel, "unload", "Stop serving one, or end a preview; stored versions stay");

  Section download =
      add(Command::kDownloadModel, "download", "Save a trained model as a Hugging Face folder");
  download.Value("--output", "FOLDER", "It must not exist. Default: the model's name",
                 [&](const auto& value) { flags.folder = value; });
  download.Value("--model_version", "ID", "Default: the loaded version, or the newest",
                 set_version);

  Section remove =
      add(Command::kDeleteModel, "delete", "Delete stored versions of a trained model");
  const Flag version =
      remove.Value("--model_version", "ID", "One version that is not loaded", set_version);
  remove
      .Switch("--all_versions", "Unload the model and delete every version",
              [&] { flags.all_versions = true; })
      .Excludes(version);
}

void AddIdCommand(CLI::App& parent, Options& options, Command command, const char* name,
                  const char* about) {
  AddArgument(AddCommand(parent, options, command, name, about), "ID", "As in the list",
              [&](const auto& value) { options.manage.id = value; })
      .Required();
}

void AddJobCommands(CLI::App& app, Options& options) {
  CLI::App& jobs = AddCommand(app, options, Command::kListJobs, "jobs",
                              "List and manage training jobs", kJobsFooter);
  AddCommand(jobs, options, Command::kListJobs, "list", "List them, newest first (the default)");
  AddIdCommand(jobs, options, Command::kShowJob, "show", "Describe one");
  AddIdCommand(jobs, options, Command::kWatchJob, "watch", "Follow one until it ends");
  AddIdCommand(jobs, options, Command::kCancelJob, "cancel", "End one without a model");
  AddIdCommand(jobs, options, Command::kDeleteJob, "delete",
               "Forget one that has ended; its model stays");
}

void AddDatasetCommands(CLI::App& app, Options& options) {
  CLI::App& datasets = AddCommand(app, options, Command::kListDatasets, "datasets",
                                  "List and manage uploaded examples", kDatasetsFooter);
  AddCommand(datasets, options, Command::kListDatasets, "list",
             "List them, newest first (the default)");
  CLI::App& upload = AddCommand(datasets, options, Command::kUploadDataset, "upload",
                                "Store a file's examples, and print their id");
  AddArgument(upload, "FILE", "JSON, CSV or TSV, or - for standard input", [&](const auto& value) {
    options.input = value;
  }).Required();
  Section file(upload, "File");
  file.Value("--name", "TEXT", "For the list. Default: the file's name",
             [&](const auto& value) { options.manage.display_name = value; });
  AddListedLabelsFlag(file, "Labels to keep apart, or the names of a one-hot list's places",
                      options.labels);
  AddExampleFlags(file, options);
  AddIdCommand(datasets, options, Command::kDeleteDataset, "delete",
               "Delete one; jobs that use it go on");
}

}  // namespace

void AddManageCommands(CLI::App& app, Options& options) {
  AddJobCommands(app, options);
  AddModelCommands(app, options);
  AddDatasetCommands(app, options);
  AddCommand(app, options, Command::kHealth, "health", "Exit with 0 if the server is serving");
}

}  // namespace pith::cli
