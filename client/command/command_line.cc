#include "client/command/command_line.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include <CLI/CLI.hpp>
#include <absl/strings/str_cat.h>

#include "client/command/audit/audit.h"
#include "client/command/evaluate/evaluate.h"
#include "client/command/explain/explain.h"
#include "client/command/flags/shared_flags.h"
#include "client/command/manage/manage.h"
#include "client/command/train/train.h"
#include "client/command/why/why.h"

namespace pith::cli {
namespace {

constexpr char kFooter[] = R"(Examples:
  pith why "A gorgeous, witty film."
  pith why --local --model ./checkpoint "A gorgeous, witty film."
  pith explain --preset fast "A gorgeous, witty film."
  pith predict --input reviews.jsonl --json > predictions.jsonl
  pith audit --data reviews.csv --output audit
  pith train --base sst2 --data reviews.csv --output reviews
  pith evaluate methods --data reviews.csv --limit 100 --output methods
  pith why --help

Exit codes:
  0  success            3  input refused or unreadable    6    --timeout passed
  1  any other failure  4  model, job or data not found   7    job failed or was cancelled
  2  wrong usage        5  server unreachable or busy     130  stopped with Ctrl-C)";

ColorMode ChooseColor(const std::string& name) {
  if (name == "auto") return ColorMode::kAuto;
  if (name == "always") return ColorMode::kAlways;
  if (name == "never") return ColorMode::kNever;
  throw BadValue{absl::StrCat("\"", name, "\" is not one of: auto, always, never.")};
}

// These go on the program and on each command, so that they work before and after its name.
void AddCommonFlags(CLI::App& app, Options& options) {
  Section server(app, "Server");
  server.Value("--server", "HOST:PORT",
               "Or several replicas. Default: $PITH_SERVER, or " + ClientOptions().address,
               [&](const auto& value) {
                 options.client.address = value;
                 options.server_flag = true;
               });
  server.Switch("--local", "Start a server for this command, with --model as a folder or Hub id",
                [&] { options.local = true; });
  server.Value("--timeout", "TIME", "Fail a call after this long, such as 30s. Default: no limit",
               [&](const auto& value) { options.client.timeout = Must(ParseDuration(value)); });
  server.Value("--retries", "N", "Further attempts when the server is unreachable or busy",
               [&](const auto& value) {
                 RetryPolicy& retry = options.client.retry;
                 retry.unavailable_retries = retry.busy_retries =
                     Must(ParseInteger(value, 0, kMaxInt));
               });

  AddCredentialFlags(server, options.client);

  Section output(app, "Output");
  output.Switch("--json", "One line of JSON per result", [&] { options.json = true; });
  output.Value("--color", "WHEN", "auto (on a terminal, unless NO_COLOR is set), always or never",
               [&](const auto& value) { options.color = ChooseColor(value); });
  output.Switch("--full", "Do not shorten long texts and lists", [&] { options.full = true; });
  output.Switch("--no_progress", "No progress bar", [&] { options.no_progress = true; });

  for (CLI::App* command : app.get_subcommands(/*filter=*/nullptr))
    AddCommonFlags(*command, options);
}

std::optional<std::string> CheckTrain(const Options& options) {
  if (!options.input && options.train.request.train_dataset().empty())
    return "There are no examples. Give --data FILE or --dataset ID.";
  if (options.input == "-" && options.train.validation == "-")
    return "Only one of --data and --validation can be standard input.";
  return std::nullopt;
}

std::optional<std::string> CheckInputs(const Options& options, const CLI::App& command) {
  if (!options.input && command.count("TEXT") == 0 && isatty(STDIN_FILENO)) {
    return "There is no text. Give it as an argument, pipe it in, or use --input.";
  }
  if (options.with_input && !options.json) return "--with_input adds to --json. Give that too.";
  if (options.command != Command::kScore) return std::nullopt;
  if (options.candidates.empty() && !options.input) {
    return "There is nothing to score. Give --keep, --spans or --importances.";
  }
  const bool sized = !options.request.fractions().empty() || !options.request.counts().empty();
  if (sized == options.candidates.importances.empty()) {
    return "--importances needs --fractions or --counts, which apply to nothing else.";
  }
  return std::nullopt;
}

std::optional<std::string> CheckLocal(const Options& options) {
  constexpr std::array kAboutModels = {
      Command::kWhy,      Command::kExplain,         Command::kScore,
      Command::kPredict,  Command::kTokenize,        Command::kAudit,
      Command::kEvaluate, Command::kEvaluateMethods, Command::kEvaluateRobustness};
  if (std::ranges::count(kAboutModels, options.command) == 0) {
    return "This command needs a server that stays. Start pith-server, and leave out --local.";
  }
  if (options.server_flag) return "Give --local or --server, not both.";
  if (options.request.replace() == v1::REPLACE_MARGINALIZE) {
    return "For marginalize, start pith-server with --language_model, and leave out --local.";
  }
  if (options.request.model().empty() && options.audit.models.empty() &&
      options.evaluate.groups.empty()) {
    return "--local needs --model, with a folder or a Hub id.";
  }
  return std::nullopt;
}

// The rules that span several flags. Returns the complaint, if any.
std::optional<std::string> CheckTogether(const Options& options, const CLI::App& command) {
  if (auto complaint = options.local ? CheckLocal(options) : std::nullopt) return complaint;
  switch (options.command) {
    case Command::kWhy:
    case Command::kExplain:
    case Command::kScore:
    case Command::kPredict:
    case Command::kTokenize:
      return CheckInputs(options, command);
    case Command::kTrain:
      return CheckTrain(options);
    case Command::kEvaluate:
      return "Say what to evaluate: methods or robustness.";
    case Command::kDeleteModel:
      if (options.manage.version || options.manage.all_versions ||
          options.request.model().find('@') != std::string::npos) {
        return std::nullopt;
      }
      return "Say what to delete, with --model_version ID or --all_versions.";
    default:
      return std::nullopt;
  }
}

// The program, and the commands that the arguments name.
std::vector<const CLI::App*> Chosen(const CLI::App& app) {
  std::vector<const CLI::App*> path = {&app};
  while (!path.back()->get_subcommands().empty())
    path.push_back(path.back()->get_subcommands().front());
  return path;
}

std::string Unexpected(const CLI::App& app) {
  const std::string argument = app.remaining(/*recurse=*/true).front();
  if (argument.starts_with('-')) {
    return absl::StrCat("There is no flag ", argument,
                        ". Put -- before a text that starts with -.");
  }
  if (!Chosen(app).back()->get_subcommands(/*filter=*/nullptr).empty())
    return absl::StrCat("There is no command \"", argument, "\".");
  return absl::StrCat("\"", argument, "\" is one argument too many. Put a text in quotes.");
}

}  // namespace

absl::StatusOr<std::variant<Options, std::string>> ParseCommandLine(int argc, char** argv) {
  Options options;
  // No default timeout: the user can press Ctrl-C, and a long text on a busy CPU may take any time.
  options.client.timeout = absl::InfiniteDuration();
  if (const char* server = std::getenv("PITH_SERVER"); server != nullptr && *server != '\0') {
    options.client.address = server;
  }
  ReadCredentialVariables(options.client);

  CLI::App app(
      "Asks a Pith server which words made a classifier decide, and trains such classifiers.",
      "pith");
  app.get_formatter()->column_width(28);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.group("Commands")->require_subcommand(0, 1);
  AddWhyCommand(app, options);
  AddExplainCommands(app, options);
  AddAuditCommand(app, options);
  AddTrainCommand(app, options);
  AddEvaluateCommands(app, options);
  AddManageCommands(app, options);
  AddModelFlag(app, options);
  AddCommonFlags(app, options);
  app.set_version_flag("--version", "pith " PITH_VERSION, "Print the version and exit");
  app.footer(kFooter);

  std::optional<std::string> complaint;
  try {
    app.parse(argc, argv);
    complaint = app.get_subcommands().empty()
                    ? "Give a command, as in: pith why \"A gorgeous, witty film.\""
                    : CheckTogether(options, *app.get_subcommands().front());
  } catch (const CLI::CallForVersion& version) {
    return absl::StrCat(version.what(), "\n");
  } catch (const CLI::CallForHelp&) {
    return app.help();
  } catch (const CLI::ExtrasError&) {
    complaint = Unexpected(app);
  } catch (const CLI::ParseError& error) {
    complaint = error.what();
    if (!complaint->ends_with('.')) *complaint += '.';
  }
  if (!complaint) {
    options.read.fields.explanations.required =
        options.command == Command::kScore && options.candidates.empty();
    FieldName& label = options.read.fields.label;
    if (options.with_input && label.name.empty()) label = {"label"};
    return options;
  }
  *complaint += " See: ";
  for (const CLI::App* command : Chosen(app))
    absl::StrAppend(&*complaint, command->get_name(), " ");
  return absl::InvalidArgumentError(*complaint + "--help");
}

}  // namespace pith::cli
