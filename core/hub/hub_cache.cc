#include "core/hub/hub_cache.h"

#include <random>
#include <system_error>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/hub/digest.h"
#include "core/hub/pause.h"

namespace pith::hub {

namespace fs = std::filesystem;

HubCache::HubCache(const fs::path& root, std::string_view repo)
    : folder_(root / Cat("models--", absl::StrReplaceAll(AbslView(repo), {{"/", "--"}}))),
      locks_(root / ".locks" / folder_.filename()) {}

fs::path HubCache::SnapshotFolder(std::string_view commit) const {
  return folder_ / "snapshots" / commit;
}

fs::path HubCache::BlobPath(std::string_view etag) const { return folder_ / "blobs" / etag; }

std::optional<std::string> HubCache::CommitOf(std::string_view revision) const {
  if (IsGitId(revision)) return std::string(revision);
  constexpr std::size_t kMaxRefBytes = 256;
  std::string commit = ReadFile(folder_ / "refs" / revision, kMaxRefBytes).value_or("");
  absl::StripAsciiWhitespace(&commit);
  if (!IsGitId(commit)) return std::nullopt;
  return commit;
}

bool HubCache::Has(std::string_view commit, std::string_view file) const {
  return IsFile(SnapshotFolder(commit) / file);
}

bool HubCache::IsMarkedAbsent(std::string_view commit, std::string_view file) const {
  return IsFile(folder_ / ".no_exist" / commit / file);
}

absl::Status HubCache::SetCommit(std::string_view revision, std::string_view commit) const {
  if (CommitOf(revision) == commit) return absl::OkStatus();
  const fs::path ref = folder_ / "refs" / revision;
  PITH_RETURN_IF_ERROR(CreateParentFolders(ref));
  // Outside refs/, where other tools would take it for a branch.
  const fs::path temporary = folder_ / Cat(".ref-", std::random_device()());
  PITH_ASSIGN_OR_RETURN(const WritableFile file, WritableFile::Open(temporary));
  absl::Status status = file.WriteAt(0, commit);
  if (status.ok()) status = file.PublishAs(ref);
  std::error_code ignored;
  if (!status.ok()) fs::remove(temporary, ignored);
  return status;
}

absl::Status HubCache::MarkAbsent(std::string_view commit, std::string_view file) const {
  return WritableFile::Open(folder_ / ".no_exist" / commit / file).status();
}

absl::StatusOr<WritableFile> HubCache::LockBlob(std::string_view etag,
                                                const Interruption& interruption) const {
  PITH_ASSIGN_OR_RETURN(WritableFile file, WritableFile::Open(locks_ / Cat(etag, ".lock")));
  // Without locks, the checksum still catches two downloads that collide.
  if (!file.TryLock().value_or(true)) {
    Log(Severity::kProgress,
        Cat("Waiting for the download that holds ", Quote(file.path().string()), "."));
    while (!file.TryLock().value_or(true))
      PITH_RETURN_IF_ERROR(Pause(absl::Milliseconds(50), interruption));
  }
  return file;
}

absl::Status HubCache::Link(std::string_view etag, std::string_view commit,
                            std::string_view file) const {
  const fs::path link = SnapshotFolder(commit) / file;
  PITH_RETURN_IF_ERROR(CreateParentFolders(link));
  std::error_code error;
  fs::remove(link, error);  // A link whose blob was deleted.
  fs::create_symlink(fs::path("../../blobs") / etag, link, error);
  if (error == std::errc::operation_not_permitted || error == std::errc::operation_not_supported ||
      error == std::errc::function_not_supported) {
    // On a file system without links, the snapshot holds the contents itself.
    fs::rename(BlobPath(etag), link, error);
  }
  return error ? Unwritable(link, error) : absl::OkStatus();
}

}  // namespace pith::hub
