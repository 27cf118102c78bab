#pragma once

#include <filesystem>

#include <absl/status/status.h>

namespace pith::server {

// Keeps a job that gets the server killed for its memory from doing so after every restart.
//
// While this lives, a file in the job's folder holds the kernel's count of such kills. If the file
// is still there next time and the count has risen, the job is the suspect. Other crashes, however
// many, never count against it.
class KillGuard {
 public:
  explicit KillGuard(const std::filesystem::path& job_folder);
  KillGuard(const KillGuard&) = delete;
  KillGuard& operator=(const KillGuard&) = delete;
  ~KillGuard();

  // OUT_OF_MEMORY if that has happened twice in a row. Once may have been another process.
  absl::Status Check() const;

 private:
  std::filesystem::path path_;
  int strikes_ = 0;
};

}  // namespace pith::server
