#include "client/command/session/local_server.h"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <filesystem>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/names.h"

namespace pith::cli {
namespace {

// Every place where `options` names a model.
std::vector<std::string*> ModelsOf(Options& options) {
  std::vector<std::string*> models;
  models.reserve(options.audit.models.size());
  for (std::string& model : options.audit.models) models.push_back(&model);
  for (ModelGroup& group : options.evaluate.groups) {
    // A model that is listed alone is a group of that name.
    if (group.models == std::vector{group.name}) models.push_back(&group.name);
    for (std::string& model : group.models) models.push_back(&model);
  }
  if (models.empty()) models.push_back(options.request.mutable_model());
  return models;
}

std::string FirstLineOf(int descriptor) {
  std::string line;
  for (char c = 0; read(descriptor, &c, 1) == 1 && c != '\n';) line += c;
  return line;
}

absl::Status CannotStart(std::string_view cause) {
  return Error(absl::StatusCode::kUnavailable, "SERVER_NOT_STARTED", cause);
}

}  // namespace

LocalServer::~LocalServer() {
  if (socket_ >= 0) close(socket_);
  int status = 0;
  if (process_ > 0 && waitpid(process_, &status, 0) > 0 && WIFSIGNALED(status)) {
    std::fprintf(stderr, "pith: pith-server was ended by signal %d. Was memory short?\n",
                 WTERMSIG(status));
  }
}

absl::Status LocalServer::Start(Options& options) {
  // Before a download that may take minutes.
  if (options.input && options.input != "-" && access(options.input->c_str(), R_OK) != 0) {
    return absl::InvalidArgumentError(Unreadable(*options.input, LastError()).message());
  }
  const std::vector<std::string*> models = ModelsOf(options);
  std::vector<std::string> sources;
  for (const std::string* model : models) {
    if (std::ranges::count(sources, *model) == 0) sources.push_back(*model);
  }
  PITH_RETURN_IF_ERROR(Spawn(sources));

  // "ready grpc=ADDRESS metrics=off key=KEY", or "failed CODE REASON MESSAGE".
  const std::vector<std::string> words =
      absl::StrSplit(FirstLineOf(socket_), absl::MaxSplits(' ', 3));
  if (words.size() != 4) return CannotStart("pith-server ended before it was ready.");
  if (int code = 0; absl::SimpleAtoi(words[1], &code)) {
    return Error(static_cast<absl::StatusCode>(code), words[2], words[3]);
  }
  options.client.address = std::string(absl::StripPrefix(words[1], "grpc="));
  options.client.key = std::string(absl::StripPrefix(words[3], "key="));
  options.client.tls.reset();
  const std::vector<std::string> names = NamesOfSources(sources);
  for (std::string* model : models) {
    *model = names[std::ranges::find(sources, *model) - sources.begin()];
  }
  return absl::OkStatus();
}

absl::Status LocalServer::Spawn(const std::vector<std::string>& sources) {
  const std::string program =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("pith-server");
  std::vector<std::string> words = {program, "--private"};
  for (const std::string& source : sources) words.push_back("--source=" + source);
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });

  std::array<int, 2> ends = {};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return CannotStart(Cat("Cannot start pith-server: ", LastError().message(), "."));
  }
  socket_ = ends[0];
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, ends[1], STDOUT_FILENO);
  // In a session of its own, so that Ctrl-C reaches only the command, which may have work to save.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  const int error =
      posix_spawn(&process_, program.c_str(), &files, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  close(ends[1]);
  if (error == 0) return absl::OkStatus();
  return CannotStart(Cat("Cannot start ", Quote(program), ": ",
                         std::generic_category().message(error),
                         ". --local needs pith-server in the folder that holds pith."));
}

}  // namespace pith::cli
