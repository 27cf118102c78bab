#include "server/rpc/secret_watch.h"

#include <chrono>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/periodic.h"
#include "core/hub/digest.h"

namespace pith::server {
namespace {

// Files that are read together.
class WatchedFiles {
 public:
  WatchedFiles(std::string what, std::vector<std::string> paths,
               std::function<absl::Status()> reload)
      : what_(std::move(what)), paths_(std::move(paths)), reload_(std::move(reload)) {}

  // By contents, since a mounted secret changes through a link, and a copy may keep its old time.
  // They must be the same twice in a row, so that a file is not read while it is being written.
  absl::Status Look() {
    std::string digests;
    for (const std::string& path : paths_) digests += hub::FileSha256(path).value_or("none");
    if (std::exchange(seen_, digests) != digests || digests == in_force_) return absl::OkStatus();
    // It is tried again, since the failure may be a passing one, but logged once.
    if (const absl::Status status = reload_(); !status.ok()) {
      if (std::exchange(failed_, digests) == digests) return absl::OkStatus();
      return WithContext(status, Cat("The old ", what_, " stay in force"));
    }
    const bool first = std::exchange(in_force_, digests).empty();
    const bool recovered = !std::exchange(failed_, {}).empty();
    if (!first || recovered) Log(Severity::kInfo, Cat("Reloaded the ", what_, "."));
    return absl::OkStatus();
  }

 private:
  std::string what_;
  std::vector<std::string> paths_;
  std::function<absl::Status()> reload_;
  std::string seen_;
  std::string failed_;
  std::string in_force_;  // Empty at first: the files may have changed since the server read them.
};

}  // namespace

std::jthread WatchSecrets(const AccessOptions& options, const Credentials& credentials,
                          Gate& gate) {
  std::vector<WatchedFiles> watched;
  if (!options.keys_file.empty()) {
    watched.emplace_back("keys", std::vector{options.keys_file},
                         [&gate, path = options.keys_file]() -> absl::Status {
                           PITH_ASSIGN_OR_RETURN(Keys keys, Keys::Read(path));
                           gate.ReplaceKeys(std::move(keys));
                           return absl::OkStatus();
                         });
  }
  if (!options.tls_cert.empty()) {
    watched.emplace_back("certificates",
                         std::vector{options.tls_cert, options.tls_key, options.tls_client_ca},
                         [&credentials] { return credentials.Reload(); });
  }
  if (watched.empty()) return {};
  return RunPeriodically(std::chrono::milliseconds(500), [watched]() mutable {
    for (WatchedFiles& files : watched) LogFailureOf([&] { return files.Look(); });
  });
}

}  // namespace pith::server
