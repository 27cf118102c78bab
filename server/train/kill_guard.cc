#include "server/train/kill_guard.h"

#include <cstdint>
#include <fstream>
#include <string>

#include "core/base/error.h"
#include "core/base/files.h"

namespace pith::server {
namespace {

std::int64_t KillsSinceBoot() {
  std::ifstream counters("/proc/vmstat");
  std::string name;
  for (std::int64_t count = 0; counters >> name >> count;) {
    if (name == "oom_kill") return count;
  }
  return 0;
}

}  // namespace

KillGuard::KillGuard(const std::filesystem::path& job_folder) : path_(job_folder / "running") {
  const std::int64_t kills = KillsSinceBoot();
  std::int64_t kills_before = 0;
  if (int strikes = 0; std::ifstream(path_) >> kills_before >> strikes && kills > kills_before) {
    strikes_ = strikes + 1;
  }
  // On a disk too full for this, the job fails at its first checkpoint anyway.
  WriteFile(path_, Cat(kills, " ", strikes_, "\n")).IgnoreError();
}

KillGuard::~KillGuard() { Discard(path_); }

absl::Status KillGuard::Check() const {
  if (strikes_ < 2) return absl::OkStatus();
  return Error(
      absl::StatusCode::kResourceExhausted, "OUT_OF_MEMORY",
      "The server was killed for lack of memory twice while it ran this job. Give it more, "
      "or train a smaller model or with a lower max_tokens.");
}

}  // namespace pith::server
