#include <semaphore.h>

#include <csignal>
#include <cstdio>
#include <exception>
#include <string>

#include "core/base/log.h"
#include "core/base/strings.h"
#include "server/check.h"
#include "server/flags.h"
#include "server/server.h"

namespace {

sem_t stop_requested;

// A second signal ends the process at once.
void StopOnSignals() {
  sem_init(&stop_requested, 0, 0);
  struct sigaction action{};
  action.sa_handler = [](int) { sem_post(&stop_requested); };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

int RunCheck(const std::string& source, const pith::server::ServerOptions& options) {
  const absl::StatusOr<std::string> report = pith::server::CheckModel(source, options);
  if (!report.ok()) {
    pith::Log(pith::Severity::kError, pith::Cat(report.status().message()));
    return 1;
  }
  return std::fputs(report->c_str(), stdout) >= 0 && std::fflush(stdout) == 0 ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) try {
  using pith::Log;
  using pith::Severity;
  using pith::server::Server;
  using pith::server::ServerOptions;

  const std::variant<ServerOptions, int> flags = pith::server::ParseFlags(argc, argv);
  const auto* options = std::get_if<ServerOptions>(&flags);
  if (options == nullptr) return *std::get_if<int>(&flags);
  // As errors from write(), these fail one call or one job instead of the process.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  if (options->check) return RunCheck(*options->check, *options);

  const absl::StatusOr<std::unique_ptr<Server>> server = Server::Start(*options);
  if (!server.ok()) {
    Log(Severity::kError, pith::Cat(server.status().message()));
    return 1;
  }
  StopOnSignals();
  // The only line on standard output, for scripts that asked for port 0.
  std::printf("ready grpc=%s metrics=%s\n", (*server)->address().c_str(),
              (*server)->metrics_address().c_str());
  std::fflush(stdout);

  while (sem_wait(&stop_requested) != 0) {
  }
  Log(Severity::kInfo, "Stopping.");
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "pith-server: %s\n", error.what());
  return 1;
}
