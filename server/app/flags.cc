#include "server/app/flags.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>
#include <utility>

#include <CLI/CLI.hpp>
#include <absl/strings/numbers.h>
#include <google/protobuf/util/json_util.h>

#include "core/base/error.h"
#include "core/base/json.h"
#include "core/base/names.h"
#include "core/base/random_hex.h"
#include "server/app/flag_sources.h"
#include "server/app/owner.h"

namespace pith::server {
namespace {

constexpr int kUsageExitCode = 2;

absl::StatusOr<std::pair<std::string, std::string>> SplitAssignment(const std::string& text,
                                                                    std::string_view form) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos || equals + 1 == text.size()) {
    return absl::InvalidArgumentError(Cat(Quote(text), " is not of the form ", form, "."));
  }
  return std::pair(text.substr(0, equals), text.substr(equals + 1));
}

absl::StatusOr<v1::Task> ReadTaskFile(const std::string& path) {
  PITH_ASSIGN_OR_RETURN(const std::string json, ReadMessageFile(path, "task"));
  v1::Task task;
  const auto parsed = google::protobuf::util::JsonStringToMessage(json, &task);
  if (parsed.ok()) return task;
  return absl::InvalidArgumentError(
      Cat(Quote(path), " is not a task: ", Printable(parsed.message().ToString(), 300),
          " Give it a \"template\", and \"labels\" that each have a \"name\" and a \"text\"."));
}

// The flags that ParseModels() joins.
struct ModelFlags {
  std::vector<std::string> models;
  std::vector<std::string> sources;
  std::vector<std::string> heads;
  std::vector<std::string> markers;
  std::vector<std::string> tasks;
};

absl::StatusOr<std::vector<ModelSpec>> ParseModels(const ModelFlags& flags) {
  std::vector<ModelSpec> specs;
  specs.reserve(flags.sources.size() + flags.models.size());
  const std::vector<std::string> names = NamesOfSources(flags.sources);
  for (std::size_t i = 0; i < names.size(); ++i) {
    specs.push_back({.name = names[i], .source = flags.sources[i]});
  }
  for (const std::string& text : flags.models) {
    PITH_ASSIGN_OR_RETURN(const auto model, SplitAssignment(text, "--model NAME=SOURCE"));
    PITH_RETURN_IF_ERROR(CheckName("A model's name", model.first));
    if (std::ranges::count(specs, model.first, &ModelSpec::name) > 0) {
      return absl::InvalidArgumentError(
          Cat("--model names ", Quote(model.first), " twice. Give each model its own name."));
    }
    specs.push_back({.name = model.first, .source = model.second});
  }

  const std::map<std::string, explain::Head> kHeads = {{"softmax", explain::Head::kSoftmax},
                                                       {"sigmoid", explain::Head::kSigmoid},
                                                       {"regression", explain::Head::kRegression}};
  for (const std::string& text : flags.heads) {
    PITH_ASSIGN_OR_RETURN(const auto head, SplitAssignment(text, "--head NAME=KIND"));
    const auto spec = std::ranges::find(specs, head.first, &ModelSpec::name);
    if (spec == specs.end() || !kHeads.contains(head.second)) {
      return absl::InvalidArgumentError(
          Cat("--head ", Quote(text),
              " must join a name from --model to softmax, sigmoid or regression."));
    }
    spec->options.head = kHeads.at(head.second);
  }
  for (const std::string& name : flags.markers) {
    const auto spec = std::ranges::find(specs, name, &ModelSpec::name);
    if (spec == specs.end()) {
      return absl::InvalidArgumentError(
          Cat("--markers ", Quote(name), " must be a name from --model."));
    }
    spec->options.read_markers = true;
  }
  for (const std::string& text : flags.tasks) {
    PITH_ASSIGN_OR_RETURN(const auto task, SplitAssignment(text, "--task NAME=FILE"));
    const auto spec = std::ranges::find(specs, task.first, &ModelSpec::name);
    if (spec == specs.end() || spec->options.task) {
      return absl::InvalidArgumentError(
          Cat("--task ", Quote(text), " must start with a name from --model, and each name once."));
    }
    PITH_ASSIGN_OR_RETURN(const v1::Task message, ReadTaskFile(task.second));
    spec->options.task = message;
    if (const absl::Status status = CheckTaskAlone(message); !status.ok()) {
      return WithContext(status, Quote(task.second));
    }
  }
  return specs;
}

// Both listeners would take an address without a host to mean every interface.
std::string CheckAddress(const std::string& address) {
  const std::size_t colon = address.rfind(':');
  int port = -1;
  const bool valid = colon != std::string::npos && colon > 0 &&
                     absl::SimpleAtoi(address.substr(colon + 1), &port) && port >= 0 &&
                     port < 65536;
  return valid ? ""
               : Cat(Quote(address), " is not of the form HOST:PORT, such as 127.0.0.1:50051.");
}

void AddModelFlags(CLI::App& app, ServerOptions& options, ModelFlags& flags) {
  app.option_defaults()->group("Models")->always_capture_default(false);
  app.add_option("--model", flags.models,
                 "Models to serve. SOURCE is a folder, or a Hub id with an optional @REVISION")
      ->option_text("NAME=SOURCE[,...]")
      ->delimiter(',');
  app.add_option("--source", flags.sources,
                 "One such model, named after the last part of SOURCE. May be repeated")
      ->option_text("SOURCE")
      ->allow_extra_args(false);
  app.add_option("--head", flags.heads, "Overrides a problem_type: softmax, sigmoid or regression")
      ->option_text("NAME=KIND[,...]")
      ->delimiter(',');
  app.add_option("--markers", flags.markers,
                 "Models that read their markers, special tokens such as <e1>, as one token each")
      ->option_text("NAME[,...]")
      ->delimiter(',');
  app.add_option(
         "--task", flags.tasks,
         "A model's task for requests that have none: a JSON file with a template and labels")
      ->option_text("NAME=FILE[,...]")
      ->delimiter(',');
  app.add_option("--language_model", options.language_models,
                 "Masked language models for REPLACE_MARGINALIZE; each serves the classifiers that "
                 "share its vocabulary")
      ->option_text("SOURCE[,...]")
      ->delimiter(',');
  app.add_option("--model_root", options.model_roots,
                 "Folders whose models callers may load or train from")
      ->option_text("DIR[,...]")
      ->delimiter(',')
      ->check(CLI::ExistingDirectory);
  app.option_defaults()->always_capture_default();
  app.add_option("--state_dir", options.state_dir,
                 "Where jobs and trained models are kept. Train needs it")
      ->type_name("DIR");
  app.add_option("--checkpoint_seconds", options.checkpoint_seconds,
                 "Seconds between a job's checkpoints")
      ->check(CLI::Range(0.0, 1e6));
  app.add_option("--dataset_quota_bytes", options.dataset_quota_bytes,
                 "What the stored data sets may hold between them")
      ->check(CLI::NonNegativeNumber);
  app.add_option("--follow", options.follow,
                 "A trainer's STATE_DIR/models, whose current versions this server serves")
      ->type_name("DIR")
      ->excludes("--state_dir");
  app.add_option("--follow_seconds", options.follow_seconds, "Seconds between looks at it")
      ->check(CLI::Range(0.01, 1e6));
  app.add_option(
         "--check", options.check,
         "Load one model, run it once, print what it is or why it cannot be served, and exit")
      ->type_name("SOURCE");
}

void AddNetworkFlags(CLI::App& app, ServerOptions& options) {
  app.option_defaults()->group("Network and access");
  app.add_option("--listen", options.access.listen, "The gRPC address. Port 0 takes a free one")
      ->type_name("HOST:PORT")
      ->check(CheckAddress);
  app.add_option("--http_listen", options.access.http_listen,
                 "An address for HTTP with JSON, and a page to try it on. Off by default")
      ->type_name("HOST:PORT")
      ->check(CheckAddress);
  app.add_option("--http_hosts", options.access.http_hosts,
                 "Without TLS or keys, the names that it answers to besides localhost")
      ->option_text("NAME[,...]")
      ->delimiter(',');
  app.add_option("--metrics_listen", options.metrics_listen,
                 "The address of Prometheus's /metrics, or \"off\"")
      ->type_name("HOST:PORT")
      ->check(
          [](const std::string& address) { return address == "off" ? "" : CheckAddress(address); });
  app.add_option("--health_listen", options.health_listen,
                 "One more port, with gRPC's health service alone, in plain text for probes")
      ->type_name("HOST:PORT")
      ->check(CheckAddress);
  const auto add_file = [&](const char* name, std::string& path, const char* help) {
    return app.add_option(name, path, help)->type_name("FILE")->check([](const std::string& value) {
      // An unset variable in a script must not turn a guard off.
      return value.empty() ? "It is empty. Name a file, or leave the flag out." : "";
    });
  };
  CLI::Option* cert =
      add_file("--tls_cert", options.access.tls_cert, "The server's certificates, as PEM");
  cert->needs(add_file("--tls_key", options.access.tls_key, "Their private key")->needs(cert));
  add_file("--tls_client_ca", options.access.tls_client_ca,
           "Callers must have a certificate from one of these authorities")
      ->needs(cert);
  add_file("--keys_file", options.access.keys_file,
           "Callers must send a key from it. Each line is NAME RIGHTS KEY");
  app.add_flag("--allow_insecure", options.access.allow_insecure,
               "Listen beyond loopback with neither TLS nor keys");
  app.add_option("--max_connection_seconds", options.max_connection_seconds,
                 "Then clients reconnect, and so find new replicas. 0 is never")
      ->check(CLI::Range(0, 1'000'000));
  app.add_option("--idle_seconds", options.idle_seconds,
                 "A call is cancelled if it takes this long to send or to take one message")
      ->check(CLI::Range(0.01, 1e6));
}

void AddDeviceFlags(CLI::App& app, DeviceOptions& options) {
  app.option_defaults()->group(kDeviceGroup);
  app.add_option("--device", options.name, "auto, cpu, cuda or cuda:N");
  app.add_option("--precision", options.precision,
                 "auto serves in float16 and trains in bfloat16 on a GPU")
      ->check(CLI::IsMember({"auto", "float32"}));
  app.add_option("--flash_attention", options.flash_attention,
                 "Use flash attention on a GPU that has it: true or false");
  app.add_option("--fused_kernels", options.fused_kernels,
                 "Use Pith's own kernels on a GPU. Run scripts/gpu-check first");
  app.add_option("--cuda_graphs", options.cuda_graphs,
                 "Replay small batches from CUDA graphs. Run scripts/gpu-check first");
  app.add_option("--cpu_kernels", options.cpu_kernels,
                 "Serve and train on Pith's own kernels, on a CPU with AVX2 or AVX-512");
  app.add_option("--drafts", options.drafts,
                 "With those, keep an int8 copy of each model's layers for searches to explore on");
  app.add_option("--threads", options.threads, "Cores for a model on the CPU; 0 is all of them")
      ->check(CLI::Range(0, 1024));
  app.add_option("--streams", options.streams, "Batches that run at once on a GPU")
      ->check(CLI::Range(1, 16));
  app.add_option("--max_batch_tokens", options.max_batch_tokens,
                 "Tokens in one batch; a longer input runs alone. 0 suits the device")
      ->check(CLI::Range(0, 1 << 20));
}

void AddOperationFlags(CLI::App& app, ServerOptions& options) {
  app.option_defaults()->group("Operation");
  app.add_option("--max_calls", options.max_calls,
                 "Calls in progress at once; more get RESOURCE_EXHAUSTED")
      ->check(CLI::Range(1, 1'000'000));
  app.add_option("--max_admitted_tokens", options.max_admitted_tokens,
                 "Tokens that the calls in progress may need to run between them")
      ->check(CLI::Range(std::int64_t{1}, std::int64_t{1'000'000'000'000'000}));
  app.add_option(
         "--max_admitted_bytes", options.max_admitted_bytes,
         "Host memory that they may need between them. 0 is half of what is free at the start")
      ->check(CLI::NonNegativeNumber);
  app.add_option("--max_language_model_passes", options.max_language_model_passes,
                 "Passes of a language model that the calls in progress may need between them")
      ->check(CLI::Range(1, 2'000'000'000));
  app.add_option("--caller_share", options.caller_share,
                 "The share of those four limits that one caller may hold")
      ->check(CLI::Range(0.001, 1.0));
  app.add_option("--shutdown_seconds", options.shutdown_seconds,
                 "How long open calls may take after SIGTERM")
      ->check(CLI::Range(0.0, 1e6));
  app.add_option("--log_format", options.log_format)
      ->check(CLI::IsMember({"text", "json", "brief"}));
  app.add_option("--log_calls", options.log_calls,
                 "A line for each call: true or false. The default is true for json");
}

void AddPrivateFlag(CLI::App& app) {
  CLI::Option* flag = app.add_flag(kPrivateFlag);
  flag->description(
      "Serve only the program that starts this one: on a free port, with a new key, until standard "
      "input closes");
  flag->configurable(false)->disable_flag_override();
  for (const char* other : {"--listen", "--http_listen", "--tls_cert", "--keys_file", "--check"}) {
    flag->excludes(other);
  }
}

// Changes the defaults that suit a shared server.
void MakePrivate(const CLI::App& app, ServerOptions& options) {
  options.private_key = RandomHex(64);
  options.access.listen = "127.0.0.1:0";
  if (app.count("--metrics_listen") == 0) options.metrics_listen = "off";
  if (app.count("--caller_share") == 0) options.caller_share = 1;
  if (app.count("--log_format") == 0 && options.log_calls != true) options.log_format = "brief";
}

// CLI11's ranges let NaN through.
absl::Status CheckTogether(const ServerOptions& options) {
  if (std::isnan(options.caller_share + options.shutdown_seconds + options.follow_seconds +
                 options.checkpoint_seconds + options.idle_seconds)) {
    return absl::InvalidArgumentError("A flag has the value nan. Give it a number.");
  }
  if (options.check || !options.models.empty() || !options.state_dir.empty() ||
      !options.follow.empty() || !options.model_roots.empty()) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      "There is nothing to serve. Give --model NAME=SOURCE, or --state_dir DIR to train one.");
}

int Complain(const absl::Status& status, bool is_private) {
  constexpr std::size_t kMaxBytes = 4000;
  const std::string message(status.message());
  if (is_private) {
    ReportToOwner(InvalidArgument("INVALID_FLAGS", message));
  } else {
    std::fprintf(stderr, "%s\nRun with --help for more information.\n",
                 Printable(message, kMaxBytes).c_str());
  }
  return kUsageExitCode;
}

}  // namespace

std::variant<ServerOptions, int> ParseFlags(int argc, const char* const* argv) {
  ServerOptions options;
  ModelFlags models;

  CLI::App app("Explains transformer text classifiers over gRPC.", "pith-server");
  app.footer(
      "A flag can also be set by a variable, such as PITH_SERVER_MAX_CALLS for --max_calls.\n"
      "The command line wins over those, and they win over --flagfile.\n\n"
      "Example:\n  pith-server --model "
      "sst2=distilbert/distilbert-base-uncased-finetuned-sst-2-english");
  app.set_version_flag("--version", "pith-server " PITH_VERSION);
  AddModelFlags(app, options, models);
  AddNetworkFlags(app, options);
  AddDeviceFlags(app, options.device);
  AddOperationFlags(app, options);
  AddPrivateFlag(app);
  AddFlagSources(app);

  // From the arguments, since parsing may fail before it reaches the flag.
  const bool is_private = std::count(argv, argv + argc, std::string_view(kPrivateFlag)) > 0;
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    return Complain(absl::InvalidArgumentError(error.what()), is_private);
  }
  if (app.count(kPrivateFlag) > 0) MakePrivate(app, options);
  absl::StatusOr<std::vector<ModelSpec>> specs = ParseModels(models);
  if (!specs.ok()) return Complain(specs.status(), is_private);
  options.models = *std::move(specs);
  if (const absl::Status status = CheckTogether(options); !status.ok()) {
    return Complain(status, is_private);
  }
  return options;
}

}  // namespace pith::server
