#include "client/cli/flags.h"

#include <unistd.h>

#include <cstdlib>
#include <functional>
#include <limits>
#include <utility>

#include <CLI/CLI.hpp>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "client/cli/values.h"

namespace pith::cli {
namespace {

constexpr int kMaxInt = std::numeric_limits<int>::max();
constexpr int kMaxConcurrency = 1024;

constexpr char kFooter[] = R"(Examples:
  pith explain "A gorgeous, witty film."
  pith predict --input reviews.jsonl --json > predictions.jsonl
  pith explain --help

Exit codes:
  0  success            3  input refused or unreadable   5  server unreachable or busy
  1  any other failure  4  model not found               6  --timeout passed
  2  wrong usage)";

constexpr char kExplainFooter[] = R"(Examples:
  pith explain "A gorgeous, witty film."
  pith explain --counts 1,3 --metrics sufficiency,comprehensiveness < review.txt
  pith explain "A chef slices onions." --pair "Someone cooks." --protect pair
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

constexpr char kModelsFooter[] = R"(Examples:
  pith models
  pith models sst2 --json)";

using Setter = std::function<void(const std::string&)>;

// CLI11 reports bad values by exception, so setters do too.
struct BadValue {
  std::string message;
};

template <typename T>
T Must(absl::StatusOr<T> parsed) {
  if (!parsed.ok()) throw BadValue{std::string(parsed.status().message())};
  return *std::move(parsed);
}

std::vector<std::string> Items(const std::string& list) { return absl::StrSplit(list, ','); }

// Adds flags under one heading of the help. Values reach their setters as typed, since CLI11's own
// conversions read "010" as octal and differ between its versions.
class Section {
 public:
  Section(CLI::App& app, std::string heading) : app_(app), heading_(std::move(heading)) {}

  // `set` runs for each use of the flag, in order.
  CLI::Option* Value(const std::string& name, const std::string& type, const std::string& help,
                     Setter set) {
    CLI::callback_t callback = [name, set = std::move(set)](const CLI::results_t& values) {
      try {
        for (const std::string& value : values) set(value);
      } catch (const BadValue& bad) {
        throw CLI::ValidationError(name, bad.message);
      }
      return true;
    };
    return app_.add_option(name, std::move(callback), help)
        ->option_text(type)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
        ->group(heading_);
  }

  // `add` runs for each item between commas.
  CLI::Option* List(const std::string& name, const std::string& type, const std::string& help,
                    Setter add) {
    return Value(name, type + ",...", help, [add = std::move(add)](const std::string& list) {
      for (const std::string& item : Items(list)) add(item);
    });
  }

  CLI::Option* Switch(const std::string& name, const std::string& help, std::function<void()> set) {
    return app_.add_flag_callback(name, std::move(set), help)->group(heading_);
  }

 private:
  CLI::App& app_;
  std::string heading_;
};

template <typename Enum>
std::string Choices() {
  return EnumNames(google::protobuf::GetEnumDescriptor<Enum>());
}

template <typename Enum>
Enum Choose(const std::string& name) {
  return static_cast<Enum>(Must(ParseEnum(google::protobuf::GetEnumDescriptor<Enum>(), name)));
}

ColorMode ChooseColor(const std::string& name) {
  if (name == "auto") return ColorMode::kAuto;
  if (name == "always") return ColorMode::kAlways;
  if (name == "never") return ColorMode::kNever;
  throw BadValue{absl::StrCat("\"", name, "\" is not one of: auto, always, never.")};
}

void SetTimeLimit(absl::Duration limit, v1::ExplainRequest& request) {
  request.clear_time_limit();
  if (limit == absl::InfiniteDuration()) return;
  const timespec time = absl::ToTimespec(limit);
  request.mutable_time_limit()->set_seconds(time.tv_sec);
  request.mutable_time_limit()->set_nanos(time.tv_nsec);
}

void Protect(const std::string& part, v1::Input& input) {
  if (part == "text" || part == "pair") {
    input.add_protected_segments(part == "text" ? 0 : 1);
  } else {
    *input.add_protected_spans() = Must(ParseSpan(part));
  }
}

// These go on the program and on each command, so that they work before and after its name.
void AddCommonFlags(CLI::App& app, Options& options) {
  Section server(app, "Server");
  server.Value("--server", "HOST:PORT", "Default: $PITH_SERVER, or " + ClientOptions().address,
               [&](const auto& value) { options.client.address = value; });
  server.Value("--model", "NAME", "Needed only when the server holds several",
               [&](const auto& value) { options.request.set_model(value); });
  server.Value("--timeout", "TIME", "Fail a call after this long, such as 30s. Default: no limit",
               [&](const auto& value) { options.client.timeout = Must(ParseDuration(value)); });
  server.Value("--retries", "N", "Further attempts when the server is unreachable or busy",
               [&](const auto& value) {
                 RetryPolicy& retry = options.client.retry;
                 retry.unavailable_retries = retry.busy_retries =
                     Must(ParseInteger(value, 0, kMaxInt));
               });

  Section output(app, "Output");
  output.Switch("--json", "One line of JSON per result", [&] { options.json = true; });
  output.Value("--color", "WHEN", "auto (on a terminal, unless NO_COLOR is set), always or never",
               [&](const auto& value) { options.color = ChooseColor(value); });
  output.Switch("--full", "Do not shorten long texts and lists", [&] { options.full = true; });
  output.Switch("--no_progress", "No progress bar", [&] { options.no_progress = true; });
}

void AddInputFlags(CLI::App& app, Options& options) {
  CLI::callback_t set_text = [&](const CLI::results_t& values) {
    if (values.front() != "-") options.text = values.front();
    return true;
  };
  CLI::Option* text =
      app.add_option("TEXT", std::move(set_text), "The text, in quotes. Default: standard input");
  // Otherwise the help lists what it excludes beside its name.
  text->option_text(" ");

  Section one(app, "Input");
  CLI::Option* pair = one.Value("--pair", "TEXT", "The second text, for models that read pairs",
                                [&](const auto& value) { options.pair = value; });
  one.Switch("--truncate", "Cut an input that is too long for the model, instead of failing",
             [&] { options.request.mutable_input()->set_overflow(v1::OVERFLOW_TRUNCATE); });

  Section many(app, "Many inputs");
  CLI::Option* input = many.Value("--input", "FILE", "JSON Lines to read, or - for standard input",
                                  [&](const auto& value) { options.input = value; });
  input->excludes(text)->excludes(pair);
  const auto add_field = [&](const std::string& flag, const std::string& what, FieldName& field) {
    many.Value(flag, "NAME", absl::StrCat("The field with ", what, ". Default: ", field.name),
               [&field](const auto& value) { field = {.name = value, .required = true}; })
        ->needs(input);
  };
  add_field("--text_field", "the text", options.fields.text);
  add_field("--pair_field", "the second text", options.fields.pair);
  add_field("--id_field", "an id to copy to the output", options.fields.id);
  if (app.get_name() == "score") {
    add_field("--explanations_field", "the explanations", options.fields.explanations);
  }
  many.Value("--concurrency", "N",
             absl::StrCat("The most calls in flight. Default: ", options.concurrency),
             [&](const auto& value) {
               options.concurrency = Must(ParseInteger(value, 1, kMaxConcurrency));
             });

  Section(app, "Server")
      .Value("--model_version", "ID", "Fail unless this version of the model is loaded",
             [&](const auto& value) { options.request.set_model_version(value); });
}

void AddUnitFlags(Section section, v1::ExplainRequest& request) {
  section.Value("--unit", "NAME", Choices<v1::Unit>() + ". Default: word",
                [&](const auto& value) { request.set_unit(Choose<v1::Unit>(value)); });
  section.List("--protect", "PART", "Never mask: text, pair, START:END or pair:START:END",
               [&](const auto& item) { Protect(item, *request.mutable_input()); });
}

void AddPredictionFlags(Section section, v1::ExplainRequest& request) {
  section.Value("--threshold", "P", "Select the labels whose probability is at least this",
                [&](const auto& value) { request.set_threshold(Must(ParseNumber(value))); });
  section.Switch("--reproducible", "The same answer every time, at a cost in throughput",
                 [&] { request.set_reproducible(true); });
}

void AddMetricFlags(Section section, const std::string& default_metrics,
                    v1::ExplainRequest& request) {
  section.List("--metrics", "NAME", Choices<v1::Metric>() + ". Default: " + default_metrics,
               [&](const auto& item) { request.add_metrics(Choose<v1::Metric>(item)); });
  section.Value("--target", "LABEL", "The label to explain. Default: the predicted one",
                [&](const auto& value) { request.set_target_label(value); });
  section.Value("--replace", "NAME",
                "How units are hidden: " + Choices<v1::Replace>() + ". Default: the model's",
                [&](const auto& value) { request.set_replace(Choose<v1::Replace>(value)); });
  AddUnitFlags(section, request);
  AddPredictionFlags(section, request);
}

void AddSizeFlags(Section section, const std::string& about_fractions,
                  v1::ExplainRequest& request) {
  CLI::Option* fractions =
      section.List("--fractions", "F", about_fractions, [&](const std::string& item) {
        const double fraction = Must(ParseNumber(item));
        if (fraction <= 0 || fraction > 1) {
          throw BadValue{item + " is not above 0 and at most 1. Write 20% as 0.2."};
        }
        request.add_fractions(fraction);
      });
  section
      .List("--counts", "N", "Sizes as numbers of units",
            [&](const auto& item) { request.add_counts(Must(ParseInteger(item, 1, kMaxInt))); })
      ->excludes(fractions);
}

void AddExplainFlags(CLI::App& app, v1::ExplainRequest& request) {
  const Section what(app, "Explanations");
  AddSizeFlags(what, "Sizes as shares of the text. Default: 0.05,0.1,0.2,0.5", request);
  AddMetricFlags(what, "sufficiency", request);

  Section search(app, "Search");
  search.Value("--method", "NAME", Choices<v1::Method>() + ". Default: parallel_local_search",
               [&](const auto& value) { request.set_method(Choose<v1::Method>(value)); });
  search.Value("--budget", "N", "The most evaluations per metric. Default: 1000",
               [&](const auto& value) {
                 request.set_budget_per_metric(Must(ParseInteger(value, 1, kMaxInt)));
               });
  search.Value("--time_limit", "TIME", "Take the best found after this long, such as 500ms",
               [&](const auto& value) { SetTimeLimit(Must(ParseDuration(value)), request); });
  search.Value("--seed", "N", "Fixes the random choices. Default: 0",
               [&](const auto& value) { request.set_seed(Must(ParseSeed(value))); });
  search.Value(
      "--climbs", "N", "Hill climbs of parallel_local_search. Default: 10", [&](const auto& value) {
        request.mutable_parallel_local_search()->set_climbs(Must(ParseInteger(value, 1, kMaxInt)));
      });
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
  AddMetricFlags(Section(app, "Measures"), "both", options.request);
}

void AddCommands(CLI::App& app, Options& options) {
  const auto add = [&](Command command, const char* name, const char* about,
                       const char* footer) -> CLI::App& {
    return *app.add_subcommand(name, about)->footer(footer)->callback([&options, command] {
      options.command = command;
    });
  };
  CLI::App& explain =
      add(Command::kExplain, "explain", "Find the words that decide a prediction", kExplainFooter);
  AddExplainFlags(explain, options.request);

  CLI::App& score =
      add(Command::kScore, "score", "Measure explanations from any source", kScoreFooter);
  AddScoreFlags(score, options);

  CLI::App& predict = add(Command::kPredict, "predict", "Classify a text", kPredictFooter);
  AddPredictionFlags(Section(predict, "Prediction"), options.request);

  CLI::App& tokenize =
      add(Command::kTokenize, "tokenize", "Show a text's tokens and units", kTokenizeFooter);
  AddUnitFlags(Section(tokenize, "Units"), options.request);

  CLI::App& models =
      add(Command::kModels, "models", "List the server's models, or describe one", kModelsFooter);
  CLI::callback_t set_model = [&](const CLI::results_t& values) {
    options.request.set_model(values.front());
    return true;
  };
  models.add_option("NAME", std::move(set_model), "The model to describe");

  for (CLI::App* command : {&explain, &score, &predict, &tokenize}) {
    AddInputFlags(*command, options);
  }
  for (CLI::App* scope : {&app, &explain, &score, &predict, &tokenize, &models}) {
    AddCommonFlags(*scope, options);
  }
}

// The rules that span several flags. Returns the complaint, if any.
std::optional<std::string> CheckTogether(const Options& options, const CLI::App& command) {
  if (options.command == Command::kModels) return std::nullopt;
  if (!options.input && command.count("TEXT") == 0 && isatty(STDIN_FILENO)) {
    return "There is no text. Give it as an argument, pipe it in, or use --input.";
  }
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

std::string Unexpected(const CLI::App& app) {
  const std::string argument = app.remaining(/*recurse=*/true).front();
  if (argument.starts_with('-')) {
    return absl::StrCat("There is no flag ", argument,
                        ". Put -- before a text that starts with -.");
  }
  if (app.get_subcommands().empty()) return absl::StrCat("There is no command \"", argument, "\".");
  return absl::StrCat("\"", argument, "\" is one argument too many. Put a text in quotes.");
}

}  // namespace

absl::StatusOr<std::variant<Options, std::string>> ParseCommandLine(int argc, char** argv) {
  Options options;
  // Someone is there to interrupt, and a long text on a busy CPU outlasts any fixed limit.
  options.client.timeout = absl::InfiniteDuration();
  if (const char* server = std::getenv("PITH_SERVER"); server != nullptr && *server != '\0') {
    options.client.address = server;
  }

  CLI::App app("Asks a Pith server which words made a classifier decide.", "pith");
  app.get_formatter()->column_width(28);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.group("Commands")->require_subcommand(0, 1);
  AddCommands(app, options);
  app.set_version_flag("--version", "pith " PITH_VERSION, "Print the version and exit");
  app.footer(kFooter);

  std::optional<std::string> complaint;
  try {
    app.parse(argc, argv);
    complaint = app.get_subcommands().empty()
                    ? "Give a command, as in: pith explain \"A gorgeous, witty film.\""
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
    options.fields.explanations.required =
        options.command == Command::kScore && options.candidates.empty();
    return options;
  }
  const std::vector<CLI::App*> chosen = app.get_subcommands();
  return absl::InvalidArgumentError(absl::StrCat(
      *complaint, " See: pith ", chosen.empty() ? "" : chosen.front()->get_name() + " ", "--help"));
}

}  // namespace pith::cli
