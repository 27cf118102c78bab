#include <semaphore.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <string>

#include "core/base/log.h"
#include "core/base/strings.h"
#include "core/model/device/device_failure.h"
#include "server/app/check.h"
#include "server/app/flags.h"
#include "server/app/logging.h"
#include "server/app/owner.h"
#include "server/app/server.h"

namespace pith::server {
namespace {

sem_t stop_requested;
std::atomic<bool> has_loaded = false;
std::atomic<bool> device_failed = false;

// In a container the server may be process 1, which signals do not end unless it handles them.
void OnStopSignals(void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

int Fail(const absl::Status& status) {
  Log(Severity::kError, Cat(status.message()));
  return 1;
}

int RunCheck(const std::string& source, const ServerOptions& options) {
  const absl::StatusOr<std::string> report = CheckModel(source, options.device);
  if (!report.ok()) return Fail(report.status());
  return std::fputs(report->c_str(), stdout) >= 0 && std::fflush(stdout) == 0 ? 0 : 1;
}

int Serve(const ServerOptions& options) {
  sem_init(&stop_requested, 0, 0);
  // Tools that renew certificates send it. The server finds the new files by itself.
  if (!options.access.tls_cert.empty() || !options.access.keys_file.empty()) {
    std::signal(SIGHUP, SIG_IGN);
  }
  // There are no calls yet, and what is stored survives an end at any moment.
  model::SetDeviceFailureHandler([] { std::_Exit(1); });
  OnStopSignals([](int) { std::_Exit(0); });
  // A process inherits the signals that its parent had blocked.
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  if (options.private_key) {
    // Not by a signal: after one from outside, that would be the second, which does not wait.
    StopWithOwner([] {
      if (!has_loaded) std::_Exit(0);
      sem_post(&stop_requested);
    });
  }
  const absl::StatusOr<std::unique_ptr<Server>> server = Server::Start(options, [] {
    has_loaded = true;
    model::SetDeviceFailureHandler([] {
      device_failed = true;
      sem_post(&stop_requested);
    });
    OnStopSignals([](int) {
      OnStopSignals([](int second) { std::_Exit(128 + second); });
      sem_post(&stop_requested);
    });
  });
  if (!server.ok() && options.private_key) {
    ReportToOwner(server.status());
    return 1;
  }
  if (!server.ok()) return Fail(server.status());
  // The only line on standard output, for scripts that asked for port 0.
  const std::string key = options.private_key ? " key=" + *options.private_key : "";
  std::printf("ready %s%s\n", (*server)->addresses().c_str(), key.c_str());
  std::fflush(stdout);

  while (sem_wait(&stop_requested) != 0) {
  }
  Log(Severity::kInfo, "Stopping.");
  (*server)->Stop();
  // Freeing a lost device's memory would throw from destructors.
  if (device_failed) std::_Exit(1);
  return 0;
}

}  // namespace
}  // namespace pith::server

int main(int argc, char** argv) try {
  using pith::server::ServerOptions;
  const std::variant<ServerOptions, int> flags = pith::server::ParseFlags(argc, argv);
  const auto* options = std::get_if<ServerOptions>(&flags);
  if (options == nullptr) return *std::get_if<int>(&flags);
  pith::server::SetUpLogging(*options);
  // As errors from write(), these fail one call or one job instead of the process.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  return options->check ? pith::server::RunCheck(*options->check, *options)
                        : pith::server::Serve(*options);
} catch (const std::exception& error) {
  std::fprintf(stderr, "pith-server: %s\n", error.what());
  return 1;
}
